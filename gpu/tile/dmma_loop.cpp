#include <algorithm>

#include "kerncheck/gpu/tile/tile_loop.hpp"

namespace kerncheck {
namespace {

TileChoice dmma_choice(double speed, int64_t tm, int64_t tn, int64_t tk, int64_t warps_m,
                       int64_t warps_n) {
  return {speed,
          {{"TM", tm},
           {"TN", tn},
           {"TK", tk},
           {"WARPS_M", warps_m},
           {"WARPS_N", warps_n},
           {"VM", std::min<int64_t>(tm / warps_m / 8, 4)},
           {"VN", 4},
           {"VA", 4},
           {"VB", 4},
           {"BUFFERS", 2}},
          400,
          static_cast<double>(tm * tn * tm * tn) / 8e4,
          kRegisterFile / (2 * tm * tn + 2048 * warps_m * warps_n)};
}

KnobValues dmma_defaults(const TileProblem& problem, const DeviceInfo& device) {
  const int64_t tk = problem.k > 64 && sum_bytes(problem) == 4 ? 32 : 16;
  return quickest({dmma_choice(214, 64, 64, tk, 2, 2), dmma_choice(192, 32, 64, tk, 2, 2),
                   dmma_choice(188, 64, 32, tk, 2, 2), dmma_choice(170, 32, 32, tk, 2, 2),
                   dmma_choice(160, 16, 64, tk, 1, 4)},
                  problem, device);
}

const char* dmma_rule(const KnobValues& knobs, const TileProblem& problem,
                      const DeviceInfo& device) {
  const int64_t tm = knobs.at("TM"), tn = knobs.at("TN");
  const int64_t items = items_of_warps(knobs);
  if (tm % (8 * knobs.at("WARPS_M") * std::max<int64_t>(knobs.at("VM"), 2)) != 0) {
    return "TM is a multiple of 16 * WARPS_M, and of 8 * WARPS_M * VM";
  }
  if (tn % (4 * knobs.at("WARPS_N") * knobs.at("VN")) != 0) {
    return "TN is a multiple of 4 * WARPS_N * VN";
  }
  if (tm * tn > (items > 256 ? 32 : 64) * items) return "the sums fit in registers";
  return staging_rule(tm + tn, 256 / sum_bytes(problem), items, knobs, problem, device);
}

// What kernels/tile/tiled.h would else take from knobs.
void define_dmma(LaunchBuilder& builder, const KnobValues& knobs) {
  builder.define({{"WM", 8 * knobs.at("WARPS_M")},
                  {"WN", 4 * knobs.at("WARPS_N")},
                  {"STRIDED", 1},
                  {"STAGE_A", 1},
                  {"STAGE_B", 1}});
}

}  // namespace

const TileLoop& dmma_loop() {
  const std::vector<int64_t> tiles = {16, 32, 64, 128}, loads = {1, 2, 4, 8};
  static const TileLoop loop = {
      {"dmma",
       "floats summed in f64, on Hopper's f64 tensor cores, which other devices emulate",
       {{"TM", tiles, "rows of a work-group's tile"},
        {"TN", tiles, "columns of the tile"},
        {"TK", {4, 8, 16, 32}, "depth of one step along k"},
        {"WARPS_M", {1, 2, 4}, "warps down the tile"},
        {"WARPS_N", {1, 2, 4}, "warps across the tile"},
        {"VM", {1, 2, 4}, "adjacent rows that a work-item owns"},
        {"VN", {2, 4, 8}, "adjacent columns that a work-item owns, and stores as a vector"},
        {"VA", loads, "the widest load from a"},
        {"VB", loads, "the widest load from b"},
        {"BUFFERS", {1, 2}, "copies of the staged blocks; the second saves a barrier"}},
       true},
      dmma_defaults,
      dmma_rule,
      items_of_warps,
      define_dmma};
  return loop;
}

}  // namespace kerncheck
