#include <algorithm>

#include "kerncheck/gpu/tile/tile_loop.hpp"

namespace kerncheck {
namespace {

int64_t tiled_group_size(const KnobValues& knobs) { return knobs.at("WM") * knobs.at("WN"); }

TileChoice tiled_choice(double speed, int64_t tm, int64_t tn, int64_t tk, int64_t wm, int64_t wn) {
  return {speed,
          {{"TM", tm},
           {"TN", tn},
           {"TK", tk},
           {"WM", wm},
           {"WN", wn},
           {"VM", std::min<int64_t>(tm / wm, 4)},
           {"VN", std::min<int64_t>(tn / wn, 4)},
           {"VA", 4},
           {"VB", 4},
           {"STRIDED", 1},
           {"STAGE_A", 1},
           {"STAGE_B", 1},
           {"BUFFERS", 2},
           {"BY_COLUMN", 1},
           {"UNROLL", std::min<int64_t>(tk, 16)}},
          400,
          static_cast<double>(tm * tn * tm * tn) / 8e4,
          kRegisterFile / (tm * tn + 100 * wm * wn)};
}

KnobValues tiled_defaults(const TileProblem& problem, const DeviceInfo& device) {
  static const std::vector<TileChoice> modest = {
      tiled_choice(168, 64, 64, 16, 8, 8),   tiled_choice(145, 32, 128, 16, 8, 16),
      tiled_choice(145, 128, 32, 16, 16, 8), tiled_choice(115, 32, 64, 32, 8, 8),
      tiled_choice(100, 32, 32, 32, 8, 8),   tiled_choice(95, 16, 128, 16, 4, 16),
      tiled_choice(95, 128, 16, 16, 16, 4),  tiled_choice(50, 16, 32, 32, 8, 16),
      tiled_choice(50, 32, 16, 32, 16, 8)};
  std::vector<TileChoice> choices = modest;
  // Only NVIDIA's GPUs are known to have the registers for the largest tiles.
  if (device.nvidia_sm > 0 && sum_bytes(problem) == 4) {
    choices.push_back(tiled_choice(172, 128, 64, 16, 16, 8));
    // Alone on a multiprocessor, its four warps wait for half of the time.
    const int64_t tiles = ceil_div(problem.m, 128) * ceil_div(problem.n, 128) * problem.entries;
    if (2 * tiles >= 3 * device.compute_units)
      choices.push_back(tiled_choice(184, 128, 128, 16, 16, 8));
  }
  return quickest(choices, problem, device);
}

const char* tiled_rule(const KnobValues& knobs, const TileProblem& problem,
                       const DeviceInfo& device) {
  const int64_t tm = knobs.at("TM"), tn = knobs.at("TN"), tk = knobs.at("TK");
  const int64_t items = tiled_group_size(knobs), words = sum_bytes(problem) / 4;
  if (tm % (knobs.at("WM") * knobs.at("VM")) != 0) return "TM is a multiple of WM * VM";
  if (tn % (knobs.at("WN") * knobs.at("VN")) != 0) return "TN is a multiple of WN * VN";
  if (tk % knobs.at("UNROLL") != 0) return "TK is a multiple of UNROLL";
  if (tm * tn * words > 128 * items) return "a work-item has at most 512 bytes of sums";
  if (tm > 32 * knobs.at("WM") || tn > 32 * knobs.at("WN")) {
    return "a work-item has at most 32 rows and 32 columns";
  }
  const int64_t stage_a = knobs.at("STAGE_A"), stage_b = knobs.at("STAGE_B");
  return staging_rule(stage_a * tm + stage_b * tn, 4 * (stage_a + stage_b) * tk, items, knobs,
                      problem, device);
}

}  // namespace

const char* staging_rule(int64_t lines, int64_t gaps, int64_t items, const KnobValues& knobs,
                         const TileProblem& problem, const DeviceInfo& device) {
  const int64_t elements = lines * knobs.at("TK");
  if (elements > 64 * items) return "a work-item stages at most 64 elements of each step";
  const int64_t bytes = (elements + gaps) * knobs.at("BUFFERS") * sum_bytes(problem);
  const bool fits = bytes <= std::min(device.local_memory, kGpuLocalMemory);
  return fits ? nullptr : "the staged blocks fit in local memory, and in 48 KiB";
}

const TileLoop& tiled_loop() {
  const std::vector<int64_t> tiles = {8, 16, 32, 64, 128, 256}, widths = {1, 2, 4, 8, 16};
  static const TileLoop loop = {
      {"tiled",
       "for any GPU: blocks in local memory, and sums in registers",
       {{"TM", tiles, "rows of a work-group's tile"},
        {"TN", tiles, "columns of the tile"},
        {"TK", {1, 2, 4, 8, 16, 32, 64}, "depth of one step along k"},
        {"WM", {1, 2, 4, 8, 16, 32}, "work-items down the tile"},
        {"WN", widths, "work-items across the tile"},
        {"VM", widths, "adjacent rows that a work-item owns"},
        {"VN", widths, "adjacent columns that a work-item owns, and stores as a vector"},
        {"VA", widths, "the widest load from a"},
        {"VB", widths, "the widest load from b"},
        {"STRIDED", {0, 1}, "work-items' vectors interleave, and do not form one block each"},
        {"STAGE_A", {0, 1}, "a passes through local memory"},
        {"STAGE_B", {0, 1}, "b passes through local memory"},
        {"BUFFERS", {1, 2}, "copies of the staged blocks; the second saves a barrier"},
        {"BY_COLUMN", {0, 1}, "a work-item goes through its sums by columns, and not by rows"},
        {"UNROLL", widths, "steps of k that are unrolled"}}},
      tiled_defaults,
      tiled_rule,
      tiled_group_size};
  return loop;
}

}  // namespace kerncheck
