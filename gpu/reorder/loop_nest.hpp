#pragma once

#include <array>
#include <optional>

#include "kerncheck/gpu/planning/streaming.hpp"
#include "kerncheck/reference/spec/reorder_problem.hpp"

namespace kerncheck {

/// A reorder as nested loops, each with a constant step in every tensor. Dimensions are cut where
/// either layout has a block, and pieces that are adjacent everywhere are folded into one loop.
/// A planner cuts the two axes of a tile from the loops, and then orders the rest.
class LoopNest {
 public:
  enum Stream : uint8_t { kSrc, kDst, kSrcScale, kDstScale, kStreams };
  static constexpr int kBounds = 4;

  /// As in kernels/reorder/nest.h.
  struct Cursor {
    std::array<int64_t, kStreams> offset{};
    std::array<int32_t, kBounds> bounded{};
  };
  struct Loop {
    int64_t extent = 1;
    Cursor step;
    bool is_bounded = false;  ///< A bound of its own catches iterations past the extent.
  };

  /// Nothing if blocks do not divide each other, a scale is blocked, more than two dimensions end
  /// in a partial block, or there are too many loops.
  static std::optional<LoopNest> fold(const ReorderProblem& problem);

  const Loop& operator[](size_t loop) const { return loops_[loop]; }
  /// The loop with the smallest step in a stream, `other_than` aside. Its extent is 1 if none is
  /// left.
  size_t densest(Stream stream, size_t other_than = SIZE_MAX) const;
  /// The densest loop in dst of which `count` iterations at a time leave little over.
  size_t suited_to(int64_t count) const;
  /// The longest packet along the loop, up to `most`, that is adjacent and, if asked, aligned.
  int64_t packet_length(size_t loop, Stream stream, int64_t most, bool aligned) const;
  /// The share of the iterations that are neither padded lanes nor past them.
  double occupancy() const { return occupancy_; }

  /// Gives the loop the first free bound.
  void bound(size_t loop);
  /// Takes the loop's innermost `count` iterations out of the nest, and returns their step.
  Cursor cut(size_t index, int64_t count);
  /// Makes the next work-items extend the run of adjacent elements in a stream to about `length`.
  /// One bound is left free.
  void extend_run(Stream stream, int64_t length);

  int64_t tiles() const;
  /// The kernel's `Nest`, for a tile with the axes `a` and `b`.
  ValueArgument argument(const Cursor& a, const Cursor& b) const;

 private:
  bool add_dimension(const ReorderProblem& problem, int dim);
  void merge_loops();
  std::vector<size_t> order_by(Stream stream) const;

  Cursor origin_;
  std::vector<Loop> loops_;  // What is left of each loop. The last two have one iteration.
  std::vector<Loop> inner_;  // The parts that vary fastest among work-items, in that order.
  std::array<int32_t, kBounds> size_ = {1, 1, 1, 1};
  std::array<int32_t, kBounds> padded_ = {1, 1, 1, 1};
  int free_begin_ = 0;  // Loops take bounds from the front, and ragged dimensions from the back.
  int free_end_ = kBounds;
  double occupancy_ = 1;
};

}  // namespace kerncheck
