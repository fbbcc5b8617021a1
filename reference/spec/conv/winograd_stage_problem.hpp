#pragma once

#include "kerncheck/reference/spec/conv/winograd.hpp"
#include "kerncheck/reference/spec/post_ops.hpp"
#include "kerncheck/reference/spec/window.hpp"

namespace kerncheck {

enum class WinogradStage : uint8_t { input, filter, output };

/// One transform of a Winograd convolution: each tile x becomes scale * H x W^T. A transformed tile
/// has E elements and an image has T tiles, both in row-major order.
///
///   input:  src[n, ic, h, w]        -> dst[n, E, T, ic], with zeros where a tile overhangs
///   filter: weights[oc, ic, kh, kw] -> dst[E, ic, oc]
///   output: src[n, E, T, oc]        -> dst[n, oc, oh, ow], then the bias and the post-ops
struct WinogradStageProblem {
  WinogradStage stage = WinogradStage::input;
  TensorSpec src;  ///< The filter stage binds it as "weights".
  TensorSpec dst;
  TensorSpec bias;
  Window window;  ///< The convolution's two axes. Only the input stage uses the padding.
  Winograd form;
  Rational scale = 1;
  bool with_bias = false;
  PostOps post;

  /// This stage's H and W.
  RationalMatrix matrix_h() const;
  RationalMatrix matrix_w() const;
  /// E.
  int64_t elements() const;
  /// The tiles down and across an image. The filter stage has none.
  Shape tiles() const;
  const char* source_name() const { return stage == WinogradStage::filter ? "weights" : "src"; }

  /// Throws InvalidInput if the operands do not fit together.
  void validate() const;
  Operands operands() const;

  bool operator==(const WinogradStageProblem&) const = default;
};

/// The member of WinogradMatrices that a stage applies.
RationalMatrix WinogradMatrices::*matrix_of(WinogradStage stage);

}  // namespace kerncheck
