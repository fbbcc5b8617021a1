#pragma once

#include <optional>

#include "kerncheck/gpu/runtime/device.hpp"
#include "kerncheck/reference/spec/conv/conv_problem.hpp"
#include "kerncheck/reference/spec/conv/winograd.hpp"

namespace kerncheck {

struct WinogradChoice {
  Winograd form;
  bool beats_direct;
};

/// The form that should be fastest, among those of the table that agree with the problem's tiles
/// and points. Nothing if Winograd cannot run it, or if the caller did not ask and the table has
/// none.
std::optional<WinogradChoice> choose_winograd(const ConvProblem& problem, const DeviceInfo& device);

}  // namespace kerncheck
