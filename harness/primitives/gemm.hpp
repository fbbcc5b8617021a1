#pragma once

#include "kerncheck/harness/case/primitive.hpp"
#include "kerncheck/reference/spec/gemm_problem.hpp"

namespace kerncheck {

const Primitive& gemm_primitive();
/// Throws InvalidInput.
GemmProblem gemm_problem(const Case& test);

}  // namespace kerncheck
