#pragma once

#include "kerncheck/gpu/gemm/launches.hpp"

namespace kerncheck {

enum class Packed : uint8_t {
  whole,         ///< A factor that is aligned already stays where it is.
  parts,         ///< Both are cut from f32 into bf16 parts.
  parts_for_tma  ///< And padded, so that no box of the copy engine spans two parts.
};

/// Appends a launch that copies factors of one type to aligned scratch, and points `gemm` at the
/// copies.
void pack_factors(Plan& plan, OrientedGemm& gemm, Packed form, const DeviceInfo& device);

}  // namespace kerncheck
