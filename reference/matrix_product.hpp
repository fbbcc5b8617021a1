#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kerncheck/reference/spec/dtype.hpp"

namespace kerncheck {

/// A product of matrices, and the same product of their absolute values. Both are row-major.
struct MatrixProduct {
  std::vector<double> values;
  std::vector<double> magnitudes;
};

/// Multiplies dense row-major `a[m, k]` and `b[k, n]`, in more precision than `compute` has.
MatrixProduct multiply_matrices(std::span<const double> a, std::span<const double> b, int64_t m,
                                int64_t n, int64_t k, DType compute);

/// Adds the product of the same kind of matrices to `sums[m, n]`, in double precision.
void add_product(std::span<const double> a, std::span<const double> b, int64_t m, int64_t n,
                 int64_t k, std::span<double> sums);

}  // namespace kerncheck
