#pragma once

#include "kerncheck/gpu/tile/tiling.hpp"

namespace kerncheck {

/// One loop of kernels/tile/: its knobs, their rule, their defaults and its work-groups.
struct TileLoop {
  Schedule schedule;
  KnobValues (*defaults)(const TileProblem&, const DeviceInfo&);
  /// The condition that the knobs break, or null.
  const char* (*rule)(const KnobValues&, const TileProblem&, const DeviceInfo&);
  int64_t (*group_size)(const KnobValues&);
  /// Adds the macros that follow from the knobs.
  void (*define)(LaunchBuilder&, const KnobValues&) = nullptr;
};

const TileLoop& tiled_loop();
const TileLoop& cpu_loop();
const TileLoop& mma_loop();
const TileLoop& dmma_loop();

/// The limits of kernels/tile/staging.h, for blocks of `lines` lines with `gaps` elements between
/// their steps.
const char* staging_rule(int64_t lines, int64_t gaps, int64_t items, const KnobValues& knobs,
                         const TileProblem& problem, const DeviceInfo& device);

inline constexpr int64_t kWarp = 32;

/// The size of a work-group of WARPS_M x WARPS_N warps.
inline int64_t items_of_warps(const KnobValues& knobs) {
  return knobs.at("WARPS_M") * knobs.at("WARPS_N") * kWarp;
}

/// 32-bit registers of one multiprocessor of NVIDIA's.
inline constexpr int64_t kRegisterFile = 65536;

/// What a work-group may use on common GPUs. Knobs keep to it everywhere, so that a configuration
/// that passes on a CPU can also be launched on a GPU.
inline constexpr int64_t kGpuLocalMemory = int64_t{48} * 1024;

/// A tile that a loop offers.
struct TileChoice {
  double speed;  ///< Products a nanosecond on one busy compute unit.
  KnobValues knobs;
  double step_ns = 0;    ///< The least time for a step along k, which waits for memory.
  double tile_ns = 0;    ///< For starting and finishing a tile.
  int64_t resident = 1;  ///< Work-groups that fit a compute unit together.
};

/// The choice that should finish first, given its padding and how evenly it fills the device. If
/// the problem may be split along k, SPLIT_K is added to its knobs.
KnobValues quickest(const std::vector<TileChoice>& choices, const TileProblem& problem,
                    const DeviceInfo& device);

inline int64_t sum_bytes(const TileProblem& problem) {
  return problem.has_integer_sums() ? 4 : info(problem.compute).size;
}

}  // namespace kerncheck
