#pragma once

#include "kerncheck/reference/estimate.hpp"
#include "kerncheck/reference/spec/conv/conv_problem.hpp"
#include "kerncheck/reference/spec/conv/winograd_stage_problem.hpp"
#include "kerncheck/reference/spec/numerics.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// What `dst` must hold. The values always come from direct convolution. The bound is that of
/// `numerics.winograd` if it is set, and of a direct sum otherwise, whatever the problem's `alg`.
Expected conv_reference(const ConvProblem& problem, const Tensors& inputs,
                        const Numerics& numerics = {});

/// What `dst` must hold after one transform.
Expected winograd_stage_reference(const WinogradStageProblem& problem, const Tensors& inputs,
                                  const Numerics& numerics = {});

}  // namespace kerncheck
