#pragma once

#include <vector>

#include "kerncheck/reference/spec/shape.hpp"

namespace kerncheck {

/// How a window slides along one spatial axis. Tap t of output o is at
/// o * stride - pad_begin + t * dilation.
struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;  ///< The distance between taps: 1 is dense.
  int64_t pad_begin = 0;
  int64_t pad_end = 0;  ///< A negative value gives up outputs at the end.

  /// From the first tap to the last, both included.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  /// 0 if no window fits. `ceil` rounds up, then drops a last window that starts past the input.
  int64_t output_size(int64_t input, bool ceil = false) const;

  bool operator==(const WindowAxis&) const = default;
};

/// One to three axes, outermost first: w; h and w; or d, h and w.
using Window = std::vector<WindowAxis>;

inline constexpr int kMaxWindowRank = 3;

/// The spatial sizes of the result, for an input whose last dimensions are the spatial ones.
/// Throws InvalidInput if the window is out of range or does not fit. In a valid window, every
/// position of a tap fits a signed 32-bit integer.
Shape output_sizes(const Window& window, const Shape& input, bool ceil = false);

/// 'd', 'h' or 'w'.
char axis_letter(const Window& window, size_t axis);
/// The window with leading axes of one tap added, so that it has d, h and w.
Window with_three_axes(Window window);

}  // namespace kerncheck
