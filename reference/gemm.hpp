#pragma once

#include "kerncheck/reference/estimate.hpp"
#include "kerncheck/reference/spec/gemm_problem.hpp"
#include "kerncheck/reference/spec/numerics.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// What `c` must hold. `inputs` has a tensor for each operand that the problem reads.
Expected gemm_reference(const GemmProblem& problem, const Tensors& inputs,
                        const Numerics& numerics = {});

}  // namespace kerncheck
