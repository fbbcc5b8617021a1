#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerncheck/gpu/tile/tile_loop.hpp"

namespace kerncheck {
namespace {

int64_t cpu_local_bytes(const KnobValues& knobs, const TileProblem& problem) {
  const int64_t strip = knobs.at("MR"), tn = knobs.at("TN"), tk = knobs.at("TK");
  const int64_t panel = problem.a.along_k ? strip : std::lcm(strip, 16);
  const int64_t elements = round_up(knobs.at("TM"), strip) * tn + tk * tn + panel * tk;
  return round_up(elements, knobs.at("VN")) * sum_bytes(problem);
}

// The time of one step along k, in multiply-adds. The kernel makes its tiles equal in size.
double cpu_time(const KnobValues& tile, const TileProblem& problem, const DeviceInfo& device) {
  constexpr double kPackedElement = 24;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double down = real(ceil_div(problem.m, tile.at("TM"))),
               across = real(ceil_div(problem.n, tile.at("TN")));
  const double turns =
      std::ceil(real(problem.entries) * down * across / real(device.compute_units));
  if (turns == 0) return 0;
  const double rows = real(problem.m) / down, columns = real(problem.n) / across;
  return turns * (rows * columns + kPackedElement * (rows + columns));
}

KnobValues cpu_defaults(const TileProblem& problem, const DeviceInfo& device) {
  static const std::vector<KnobValues> tiles = {{{"TM", 64}, {"TN", 128}, {"TK", 128}},
                                                {{"TM", 256}, {"TN", 256}, {"TK", 128}}};
  KnobValues knobs = std::ranges::min(
      tiles, {}, [&](const KnobValues& tile) { return cpu_time(tile, problem, device); });
  knobs["SPLIT_K"] = 1;
  // Twelve vectors of sums, two of b and one of a fill the 16 registers of AVX2.
  knobs["VN"] = std::clamp<int64_t>(device.float_vector_width * 4 / sum_bytes(problem), 4, 16);
  knobs["MR"] = 6;
  knobs["NV"] = 2;
  while (cpu_local_bytes(knobs, problem) > device.local_memory && knobs["TN"] > 32) {
    knobs[knobs["TM"] >= knobs["TN"] ? "TM" : "TN"] /= 2;
    knobs["TK"] = std::min(knobs["TK"], 2 * knobs["TN"]);
  }
  return knobs;
}

const char* cpu_rule(const KnobValues& knobs, const TileProblem& problem,
                     const DeviceInfo& device) {
  if (knobs.at("TN") % (knobs.at("NV") * knobs.at("VN")) != 0) return "TN is a multiple of NV * VN";
  if (cpu_local_bytes(knobs, problem) > device.local_memory)
    return "the blocks fit in local memory";
  return nullptr;
}

}  // namespace

const TileLoop& cpu_loop() {
  const std::vector<int64_t> tiles = {8, 16, 32, 64, 128, 256, 512};
  static const TileLoop loop = {
      {"cpu",
       "for CPUs: one work-item a group, packed blocks, and sums in vector registers",
       {{"TM", tiles, "rows of a work-group's tile"},
        {"TN", tiles, "columns of the tile"},
        {"TK", tiles, "depth of a packed block"},
        {"MR", {1, 2, 4, 6, 8, 12}, "rows of sums in registers"},
        {"NV", {1, 2, 4}, "vectors of sums in each of those rows"},
        {"VN", {2, 4, 8, 16}, "elements of a vector"}}},
      cpu_defaults,
      cpu_rule,
      [](const KnobValues&) { return int64_t{1}; }};
  return loop;
}

}  // namespace kerncheck
