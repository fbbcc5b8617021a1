#pragma once

#include "kerncheck/harness/case/primitive.hpp"
#include "kerncheck/reference/spec/conv/conv_problem.hpp"
#include "kerncheck/reference/spec/conv/winograd_stage_problem.hpp"

namespace kerncheck {

const Primitive& conv_primitive();
/// `winograd_input`, `winograd_filter` or `winograd_output`.
const Primitive& winograd_primitive(WinogradStage stage);

/// Each throws InvalidInput.
ConvProblem conv_problem(const Case& test);
WinogradStageProblem winograd_stage_problem(const Case& test, WinogradStage stage);

}  // namespace kerncheck
