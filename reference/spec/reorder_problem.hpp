#pragma once

#include <optional>

#include "kerncheck/reference/spec/operand.hpp"

namespace kerncheck {

/// dst = (src_scale * (src - src_zero) + sum_scale * (dst - sum_zero)) / dst_scale + dst_zero,
/// from any layout and type to any other.
struct ReorderProblem {
  TensorSpec src;
  TensorSpec dst;
  /// Of src's rank, with size 1 wherever the scale does not vary: see scale_shape.
  std::optional<TensorSpec> src_scale;
  std::optional<TensorSpec> dst_scale;
  int32_t src_zero = 0;
  int32_t dst_zero = 0;
  double sum_scale = 0;  ///< With 0, dst is not read.
  int32_t sum_zero = 0;
  /// An integer result is rounded before dst_zero is added, as in ONNX.
  bool zero_after_round = false;
  bool saturate = false;  ///< A float result is clamped to its finite range.

  bool has_arithmetic() const;
  /// Whether every bit is kept.
  bool is_plain_copy() const;
  bool rounds_before_zero() const;

  /// Throws InvalidInput if the operands do not fit together.
  void validate() const;
  Operands operands() const;

  bool operator==(const ReorderProblem&) const = default;
};

/// The shape of a scale that varies along dimension i of `shape` if bit i of `mask` is set.
/// Throws InvalidInput for a bit past the rank.
Shape scale_shape(Shape shape, int64_t mask);

}  // namespace kerncheck
