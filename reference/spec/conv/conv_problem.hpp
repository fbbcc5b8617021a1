#pragma once

#include "kerncheck/reference/spec/conv/rational.hpp"
#include "kerncheck/reference/spec/post_ops.hpp"
#include "kerncheck/reference/spec/window.hpp"

namespace kerncheck {

enum class ConvAlg : uint8_t { automatic, direct, winograd };

/// dst = post(cross-correlation of src with weights, plus bias), in one to three dimensions.
struct ConvProblem {
  TensorSpec src;      ///< [n, ic, spatial...]
  TensorSpec weights;  ///< [oc, ic / groups, taps...]
  TensorSpec dst;      ///< [n, oc, spatial...]
  TensorSpec bias;     ///< [oc]
  Window window;
  int64_t groups = 1;
  bool with_bias = false;
  PostOps post;
  ConvAlg alg = ConvAlg::automatic;
  /// Winograd's outputs per tile. 0 leaves the choice to the planner, and 1 is direct on that axis.
  int64_t tile_h = 0;
  int64_t tile_w = 0;
  Rationals points;  ///< Winograd's finite points. Empty means the usual ones.

  int64_t n() const { return src.shape[0]; }
  int64_t ic() const { return src.shape[1]; }
  int64_t oc() const { return dst.shape[1]; }
  int64_t taps() const;
  /// The outputs of one channel of one image.
  int64_t plane() const { return element_count({dst.shape.begin() + 2, dst.shape.end()}); }
  /// The multiply-adds of the direct algorithm.
  double products() const;

  /// Whether `alg`, a tile or points ask for Winograd.
  bool wants_winograd() const;
  /// One or two axes, stride 1, no dilation, and one group.
  bool suits_winograd() const;
  /// The same problem on the same memory, with leading axes of size 1 added to make `rank`.
  ConvProblem with_rank(int rank) const;

  /// Throws InvalidInput if the operands do not fit together.
  void validate() const;
  Operands operands() const;

  bool operator==(const ConvProblem&) const = default;
};

}  // namespace kerncheck
