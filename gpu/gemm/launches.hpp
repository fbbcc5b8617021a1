#pragma once

#include "kerncheck/gpu/tile/tiling.hpp"
#include "kerncheck/reference/spec/gemm_problem.hpp"

namespace kerncheck {

/// A factor of the product as the kernels take it: [entry, line, k], for rows of a or columns of b.
struct GemmFactor {
  std::string buffer;
  TensorSpec spec;
  int64_t group = 1;
  bool along_k = true;     ///< k is its innermost dimension.
  bool is_packed = false;  ///< Zeros fill its runs up to a multiple of 8.

  /// Whether the elements of a run are adjacent in memory.
  bool has_dense_runs() const;
  /// The largest power of two, up to 16, that every run's offset is a multiple of.
  int64_t alignment() const;
  /// The same, for runs that are also all whole.
  int64_t whole_run() const;
};

/// As in kernels/gemm/parts.h.
inline constexpr int64_t kPartsOfF32 = 3, kTermsOfF32 = 6;

/// A GEMM in the form that the kernels take: the rows of c lie along memory, and the bias and the
/// post-ops' operands have c's order of dimensions.
struct OrientedGemm {
  explicit OrientedGemm(const GemmProblem& problem);

  /// The length of the sum.
  int64_t k() const { return a.spec.shape[2] * (is_in_parts ? kTermsOfF32 / kPartsOfF32 : 1); }
  TileProblem tile_problem() const;

  GemmFactor a;
  GemmFactor b;
  GemmProblem result;  ///< Its own a and b are not used.
  DType compute;
  bool is_in_parts = false;
};

/// Appends the product and its epilogue. With several `slices` of k, they are two launches.
void add_product(Plan& plan, const OrientedGemm& gemm, const Tiling& tiling, int64_t slices,
                 const DeviceInfo& device);

}  // namespace kerncheck
