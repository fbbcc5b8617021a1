#include "kerncheck/gpu/reorder/loop_nest.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace kerncheck {
namespace {

// As in kernels/reorder/nest.h.
constexpr size_t kMaxLoops = 10;
struct Nest {
  LoopNest::Cursor origin, a, b;
  std::array<LoopNest::Cursor, kMaxLoops> step;
  std::array<Divider, kMaxLoops> count;
  std::array<int32_t, LoopNest::kBounds> size, padded;
  int64_t tiles;
  int64_t loops;
};
static_assert(std::has_unique_object_representations_v<Nest>, "a plan's bytes must be repeatable");

constexpr int kTileAxes = 2;
constexpr size_t kRuns = 2;  // One for src and one for dst, each of which may split a loop.

std::array<const TensorSpec*, LoopNest::kStreams> streams_of(const ReorderProblem& problem) {
  return {&problem.src, &problem.dst, problem.src_scale ? &*problem.src_scale : nullptr,
          problem.dst_scale ? &*problem.dst_scale : nullptr};
}

LoopNest::Cursor times(LoopNest::Cursor step, int64_t count) {
  for (int64_t& offset : step.offset) offset *= count;
  for (int32_t& coordinate : step.bounded) coordinate = static_cast<int32_t>(coordinate * count);
  return step;
}

}  // namespace

std::optional<LoopNest> LoopNest::fold(const ReorderProblem& problem) {
  LoopNest nest;
  const auto streams = streams_of(problem);
  for (int stream = 0; stream < kStreams; ++stream) {
    if (streams[stream] == nullptr) continue;
    if (stream >= kSrcScale && streams[stream]->layout.is_blocked()) return std::nullopt;
    nest.origin_.offset[stream] = streams[stream]->layout.offset;
  }
  for (int dim = 0; dim < problem.src.rank(); ++dim) {
    if (!nest.add_dimension(problem, dim)) return std::nullopt;
  }
  nest.merge_loops();
  if (nest.loops_.size() + kRuns > kMaxLoops) return std::nullopt;
  nest.loops_.resize(nest.loops_.size() + kTileAxes);
  return nest;
}

bool LoopNest::add_dimension(const ReorderProblem& problem, int dim) {
  std::set<int64_t> cuts = {1};
  for (const TensorSpec* spec : {&problem.src, &problem.dst}) {
    const auto& levels = spec->layout.dims[dim];
    int64_t volume = 1;
    for (size_t level = levels.size() - 1; level > 0; --level) {
      cuts.insert(volume *= levels[level].extent);
    }
  }
  const int64_t size = problem.dst.shape[dim];
  const int64_t padded = problem.dst.layout.padded_shape()[dim];
  const int64_t covered = round_up(size, *cuts.rbegin());
  const bool is_ragged = covered != size;
  if (is_ragged) {
    if (--free_end_ < kTileAxes) return false;
    size_[free_end_] = static_cast<int32_t>(size);
    padded_[free_end_] = static_cast<int32_t>(padded);
    occupancy_ *= static_cast<double>(size) / static_cast<double>(covered);
  }
  const auto streams = streams_of(problem);
  for (auto cut = cuts.begin(); cut != cuts.end(); ++cut) {
    const int64_t next = std::next(cut) == cuts.end() ? covered : *std::next(cut);
    if (next % *cut != 0) return false;
    Loop loop{.extent = next / *cut};
    for (int stream = 0; stream < kStreams; ++stream) {
      const TensorSpec* spec = streams[stream];
      if (spec == nullptr || (stream >= kSrcScale && spec->shape[dim] == 1)) continue;
      loop.step.offset[stream] = spec->layout.offset_along(dim, *cut);
    }
    if (is_ragged) loop.step.bounded[free_end_] = static_cast<int32_t>(*cut);
    if (loop.extent != 1) loops_.push_back(loop);
  }
  return true;
}

void LoopNest::merge_loops() {
  std::vector<Loop> merged;
  for (const size_t index : order_by(kDst)) {
    const Loop& loop = loops_[index];
    if (!merged.empty() && merged.back().extent * loop.extent <= kMaxExtent) {
      const Cursor end = times(merged.back().step, merged.back().extent);
      if (end.offset == loop.step.offset && end.bounded == loop.step.bounded) {
        merged.back().extent *= loop.extent;
        continue;
      }
    }
    merged.push_back(loop);
  }
  loops_ = std::move(merged);
}

std::vector<size_t> LoopNest::order_by(Stream stream) const {
  std::vector<size_t> order(loops_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t loop) {
    return std::pair(loops_[loop].extent == 1, loops_[loop].step.offset[stream]);
  });
  return order;
}

size_t LoopNest::densest(Stream stream, size_t other_than) const {
  const std::vector<size_t> order = order_by(stream);
  return order[order[0] == other_than ? 1 : 0];
}

size_t LoopNest::suited_to(int64_t count) const {
  constexpr int64_t kManyTiles = 16;
  const std::vector<size_t> order = order_by(kDst);
  const auto suited = std::ranges::find_if(order, [&](size_t loop) {
    return loops_[loop].extent % count == 0 || loops_[loop].extent >= kManyTiles * count;
  });
  if (suited != order.end()) return *suited;
  return std::ranges::max(order, {}, [&](size_t loop) { return loops_[loop].extent; });
}

int64_t LoopNest::packet_length(size_t loop, Stream stream, int64_t most, bool aligned) const {
  // A single iteration never makes a whole packet, so its step does not matter.
  if (loops_[loop].extent != 1 && loops_[loop].step.offset[stream] != 1) return 1;
  if (!aligned) return most;
  int64_t length = power_of_two_in(origin_.offset[stream], most);
  for (size_t other = 0; other < loops_.size(); ++other) {
    if (other != loop) length = power_of_two_in(loops_[other].step.offset[stream], length);
  }
  return length;
}

void LoopNest::bound(size_t loop) {
  if (std::exchange(loops_[loop].is_bounded, true)) return;
  size_[free_begin_] = padded_[free_begin_] = static_cast<int32_t>(loops_[loop].extent);
  loops_[loop].step.bounded[free_begin_++] = 1;
}

LoopNest::Cursor LoopNest::cut(size_t index, int64_t count) {
  Loop& loop = loops_[index];
  if (loop.extent % count != 0) bound(index);
  const Cursor step = loop.step;
  loop.extent = ceil_div(loop.extent, count);
  loop.step = times(step, count);
  return step;
}

void LoopNest::extend_run(Stream stream, int64_t length) {
  for (const size_t index : order_by(stream)) {
    const int64_t extent = loops_[index].extent, step = loops_[index].step.offset[stream];
    if (extent == 1 || step >= length || step == 0) return;
    int64_t count = ceil_div(length, step);
    if (extent < 2 * count) {
      count = extent;
    } else if (!loops_[index].is_bounded && free_end_ - free_begin_ < 2) {
      while (extent % count != 0) --count;
    }
    if (count > 1) inner_.push_back({count, cut(index, count)});
    if (count != extent) return;
  }
}

int64_t LoopNest::tiles() const {
  int64_t count = 1;
  for (const Loop& loop : inner_) count *= loop.extent;
  for (const Loop& loop : loops_) count *= loop.extent;
  return count;
}

ValueArgument LoopNest::argument(const Cursor& a, const Cursor& b) const {
  Nest nest{.origin = origin_, .a = a, .b = b, .size = size_, .padded = padded_, .tiles = tiles()};
  const auto append = [&nest](const Loop& loop) {
    if (loop.extent == 1) return;
    nest.step.at(nest.loops) = loop.step;
    nest.count.at(nest.loops++) = Divider(loop.extent);
  };
  std::ranges::for_each(inner_, append);
  for (const size_t index : order_by(kDst)) append(loops_[index]);
  return by_value(nest);
}

}  // namespace kerncheck
