#pragma once

#include "kerncheck/reference/estimate.hpp"
#include "kerncheck/reference/spec/numerics.hpp"
#include "kerncheck/reference/spec/reorder_problem.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// "dst". Layouts play no part: `pack` and `unpack` alone know them.
Expected reorder_reference(const ReorderProblem& problem, const Tensors& inputs,
                           const Numerics& numerics = {});

}  // namespace kerncheck
