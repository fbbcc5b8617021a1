#pragma once

#include "kerncheck/harness/case/primitive.hpp"
#include "kerncheck/reference/spec/reorder_problem.hpp"

namespace kerncheck {

const Primitive& reorder_primitive();
/// Throws InvalidInput.
ReorderProblem reorder_problem(const Case& test);

/// The sizes d0 to d5 that the case gives.
Shape reorder_shape(const Case& test);
/// Throws Unsupported for a rank that a reorder cannot have.
void set_reorder_shape(Case& test, const Shape& shape);

}  // namespace kerncheck
