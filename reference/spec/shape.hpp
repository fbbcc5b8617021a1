#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerncheck {

/// Logical sizes, or coordinates, outermost first.
using Shape = std::vector<int64_t>;

inline constexpr int kMaxRank = 6;
/// The largest size of one dimension. It leaves kernels room to round up in 32 bits.
inline constexpr int64_t kMaxExtent = int64_t{1} << 30;
/// The most elements that a buffer may span, gaps included.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// A product of element counts. Throws InvalidInput past kMaxElements.
int64_t checked_product(int64_t left, int64_t right);
int64_t element_count(const Shape& shape);
/// The coordinates of the element at a row-major position.
Shape coordinates_of(int64_t position, const Shape& shape);
/// "[2, 3, 4]".
std::string to_string(const Shape& shape);

}  // namespace kerncheck
