#pragma once

#include <optional>

#include "kerncheck/reference/spec/post_ops.hpp"
#include "kerncheck/reference/spec/window.hpp"

namespace kerncheck {

enum class PoolAlgorithm : uint8_t {
  max,
  avg,     ///< Divides by the taps inside the tensor.
  avg_pad  ///< Also counts taps in the declared padding, but not the overhang that `ceil` adds.
};

enum class Direction : uint8_t { forward, backward };

/// What the index of a maximum counts: the window's taps, or the elements of one input plane.
enum class IndexBase : uint8_t { window, plane };

/// Pooling over the one to three spatial dimensions of [n, c, ...], or its gradient.
struct PoolProblem {
  PoolAlgorithm algorithm = PoolAlgorithm::max;
  Direction direction = Direction::forward;
  TensorSpec src;  ///< Backward, this describes the result, "diff_src".
  TensorSpec dst;  ///< Backward, this describes the input, "diff_dst".
  /// For max: s32, in the shape of dst. Forward writes them if given, and backward needs them.
  std::optional<TensorSpec> indices;
  IndexBase index_base = IndexBase::window;
  Window window;
  bool ceil = false;
  PostOps post;           ///< Forward only.
  bool saturate = false;  ///< A float result is clamped to its finite range.

  bool is_forward() const { return direction == Direction::forward; }
  bool is_max() const { return algorithm == PoolAlgorithm::max; }
  /// The shape that dst must have. Throws InvalidInput if the window does not fit src.
  Shape dst_shape() const;
  /// Taps in a whole window.
  int64_t taps() const;
  /// The same problem on the same memory, with d, h and w.
  PoolProblem in_three_dimensions() const;

  /// Throws InvalidInput if the operands do not fit together, or a window has no tap inside src.
  void validate() const;
  Operands operands() const;

  bool operator==(const PoolProblem&) const = default;
};

/// Whether each of `outputs` windows has a tap inside an input of `size`.
bool every_window_has_a_tap(const WindowAxis& axis, int64_t size, int64_t outputs);

}  // namespace kerncheck
