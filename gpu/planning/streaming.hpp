#pragma once

#include "kerncheck/gpu/planning/launch_builder.hpp"

// What kernels that are limited by memory share: the host's half of common/divider.h and
// common/word_packet.h.

namespace kerncheck {

struct Divider {
  Divider() : Divider(1) {}
  /// From 1 to 2^31.
  explicit Divider(int64_t value);

  uint32_t divisor;
  uint32_t multiplier;
  uint32_t shift;
};

/// The widest access that a GPU makes.
inline constexpr int64_t kWordBytes = 16;

/// Defines `MACRO_PACK` and its like. On a GPU, `count` is a power of two that divides the
/// offset of every packet. A CPU needs neither.
void define_packet(LaunchBuilder& builder, std::string_view macro, DType type, int64_t count,
                   const DeviceInfo& device);

/// The largest power of two, up to the power of two `most`, that divides `value`.
constexpr int64_t power_of_two_in(int64_t value, int64_t most) {
  return (value | most) & -(value | most);
}

/// `wanted`, or the largest power of two below it that the device can launch.
int64_t group_size(int64_t wanted, const DeviceInfo& device);

/// Ends a one-dimensional launch of at least `items` work-items, and defines WIDE_ITEMS.
/// Each work-item counts `per_item` numbers.
Launch finish_items(LaunchBuilder& builder, int64_t items, int64_t group, int64_t per_item = 1);

}  // namespace kerncheck
