#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "kerncheck/reference/spec/dtype.hpp"
#include "kerncheck/reference/spec/shape.hpp"

namespace kerncheck {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The true value of one element, and every value that a correct kernel may compute for it.
struct Estimate {
  double value = 0;
  /// Inclusive. Empty (low > high) when only NaN is right.
  double low = 0;
  double high = 0;
  /// A limit on the root-mean-square error over random data, or infinity if none is known.
  float sigma = std::numeric_limits<float>::infinity();
  bool may_be_nan = false;

  static Estimate exactly(double value) {
    if (std::isnan(value))
      return {.value = value, .low = kInfinity, .high = -kInfinity, .may_be_nan = true};
    return {value, value, value};
  }
  /// For a computation that may have overflowed on the way.
  static Estimate anything(double value) {
    return {.value = value, .low = -kInfinity, .high = kInfinity, .may_be_nan = true};
  }

  bool has_numbers() const { return low <= high; }
  bool contains(double number) const { return low <= number && number <= high; }
};

/// What one output must hold. Estimates are computed on demand, a range at a time, so a caller can
/// spread the work over threads and needs no memory in proportion to the output.
struct Expected {
  std::string operand;
  DType dtype = DType::f32;
  Shape shape;
  /// Estimates, before rounding to `dtype`, from a row-major position. Safe to call concurrently.
  /// It refers to the inputs that the reference was given, which must outlive it.
  std::function<void(int64_t first, std::span<Estimate> out)> estimate;
  /// The start and the length of each range are multiples of this.
  int64_t grain = 1;
  bool saturate = false;
  /// The bits of `value` are required: the sign of a zero, and the payload of a NaN.
  bool bit_exact = false;
  /// If set, a value outside its estimate is right all the same when this says so.
  std::function<bool(int64_t position, double actual)> also_accepts;

  std::vector<Estimate> all() const {
    std::vector<Estimate> estimates(element_count(shape));
    if (!estimates.empty()) estimate(0, estimates);
    return estimates;
  }
};

/// What a store to `type` can leave in memory: each field rounded, and overflow accounted for.
Estimate stored_as(DType type, const Estimate& estimate, bool saturate = false);

}  // namespace kerncheck
