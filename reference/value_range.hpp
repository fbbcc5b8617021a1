#pragma once

#include <span>

#include "kerncheck/reference/estimate.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// The largest power of two that divides `value`. Infinity for 0 and for non-finite values.
double quantum_of(double value);

/// Facts about a set of values, from which the exactness of sums over them follows.
struct ValueRange {
  double largest = 0;          ///< The largest finite magnitude.
  double quantum = kInfinity;  ///< A power of two that divides every finite value.
  double least = kInfinity;    ///< The smallest magnitude but zero.
  /// The size that the exponent of a subnormal among them stands for, or 0 if there is none.
  double subnormal_scale = 0;

  void include(std::span<const double> values);
};

ValueRange range_of(const Tensor& tensor);

}  // namespace kerncheck
