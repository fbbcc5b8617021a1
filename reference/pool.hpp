#pragma once

#include "kerncheck/reference/estimate.hpp"
#include "kerncheck/reference/spec/numerics.hpp"
#include "kerncheck/reference/spec/pool_problem.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// "dst" and then any "indices", or "diff_src". Throws InvalidInput if a given index names no tap
/// inside the tensor.
std::vector<Expected> pool_reference(const PoolProblem& problem, const Tensors& inputs,
                                     const Numerics& numerics = {});

/// The index of the first maximum of each window of `src`. A NaN is greater than any number.
Tensor pool_indices(const PoolProblem& problem, const Tensor& src);

}  // namespace kerncheck
