#include "kerncheck/reference/value_range.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace kerncheck {

double quantum_of(double value) {
  const double size = std::abs(value);
  if (!(size > 0 && size < kInfinity)) return kInfinity;
  const auto bits = std::bit_cast<uint64_t>(size);
  const bool is_power_of_two = bits << 12 == 0;
  return is_power_of_two ? size : size - std::bit_cast<double>(bits & (bits - 1));
}

void ValueRange::include(std::span<const double> values) {
  ValueRange range = *this;
  for (const double value : values) {
    if (std::isfinite(value)) range.largest = std::max(range.largest, std::abs(value));
    if (value != 0) range.least = std::min(range.least, std::abs(value));
    range.quantum = std::min(range.quantum, quantum_of(value));
  }
  *this = range;
}

ValueRange range_of(const Tensor& tensor) {
  ValueRange range;
  std::array<double, 512> buffer;
  for (const Stretch& part : tensor.held()) {
    for (int64_t first = part.first; first < part.end(); first += std::ssize(buffer)) {
      const std::span values(buffer.data(), std::min(std::ssize(buffer), part.end() - first));
      tensor.read(first, values);
      range.include(values);
    }
  }
  const DType type = tensor.dtype();
  if (info(type).is_float && range.least < smallest_normal(type))
    range.subnormal_scale = smallest_normal(type);
  return range;
}

}  // namespace kerncheck
