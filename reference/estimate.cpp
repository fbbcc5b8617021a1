#include "kerncheck/reference/estimate.hpp"

#include <algorithm>

namespace kerncheck {

Estimate stored_as(DType type, const Estimate& estimate, bool saturate) {
  Estimate stored = estimate;
  stored.value = round_to(type, estimate.value, saturate);
  if (estimate.has_numbers()) {
    stored.low = round_to(type, estimate.low, saturate);
    stored.high = round_to(type, estimate.high, saturate);
  }
  // A format without infinities overflows to NaN.
  if (std::isnan(stored.low)) {
    stored.may_be_nan = true;
    stored.low = estimate.low < 0 ? info(type).lowest : kInfinity;
  }
  if (std::isnan(stored.high)) {
    stored.may_be_nan = true;
    stored.high = estimate.high > 0 ? info(type).highest : -kInfinity;
  }
  if (stored.may_be_nan && !info(type).is_float) {
    stored.may_be_nan = false;
    stored.low = std::min(stored.low, 0.0);
    stored.high = std::max(stored.high, 0.0);
  }
  return stored;
}

}  // namespace kerncheck
