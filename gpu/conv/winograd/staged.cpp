#include <algorithm>

#include "kerncheck/gpu/conv/winograd/schedules.hpp"
#include "kerncheck/gpu/gemm.hpp"
#include "kerncheck/gpu/tile/tiling.hpp"

namespace kerncheck {
namespace {

const std::string kStaged = "staged_";
const std::string kTilesPrefix = "transformed_";
constexpr int64_t kUsualScratchKiB = int64_t{256} * 1024;
// Rows of the matrices start at multiples of this, so that the GEMM moves whole vectors.
constexpr int64_t kRowAlignment = 8;
// Between matrices, so that the elements of a tile do not all fall in one set of a cache.
constexpr int64_t kMatrixGap = 32;

// A scratch buffer of transformed tiles, which the GEMM sees as [E, tile, c].
class TileBuffer {
 public:
  TileBuffer(const char* role, const TensorSpec& whole, bool by_channel)
      : name(kTilesPrefix + role + (by_channel ? ":bacd" : ":bdac")),
        whole_(whole),
        by_channel_(by_channel) {}

  TensorSpec matrices(int64_t count) const {
    const int64_t channels = whole_.shape[3], row = by_channel_ ? channels : count;
    return {whole_.dtype,
            {whole_.shape[1], count, channels},
            by_channel_ ? "abc" : "acb",
            {.gap = round_up(row, kRowAlignment) - row, .batch_gap = kMatrixGap}};
  }

  // The same memory as [n, E, T, c], of which only the range exists.
  TensorSpec tiles(TileRange range) const {
    const Layout part = matrices(range.count).layout;
    const int64_t step = part.stride(1);
    TensorSpec view = TensorSpec::strided(
        whole_.dtype, whole_.shape, {whole_.shape[2] * step, part.stride(0), step, part.stride(2)});
    view.layout.offset = -range.first * step;
    return view;
  }

  std::string name;

 private:
  TensorSpec whole_;
  bool by_channel_;
};

Config gemm_config(const Schedule& schedule, KnobValues knobs) {
  knobs.erase(channels_knob().name);
  knobs.erase("SCRATCH_KIB");
  return {schedule.name.substr(kStaged.size()), std::move(knobs)};
}

}  // namespace

std::vector<Schedule> staged_schedules() {
  const Names loops = preferred_tile_loops({}, {});
  std::vector<Schedule> list;
  for (Schedule schedule : gemm_schedules()) {
    if (std::ranges::count(loops, schedule.name) == 0) continue;
    schedule.help = "Winograd, as transforms around a batched GEMM; " + schedule.help;
    schedule.name = kStaged + schedule.name;
    schedule.knobs.push_back(channels_knob());
    schedule.knobs.push_back({"SCRATCH_KIB",
                              {kUsualScratchKiB, 65536, 16384, 4096, 512},
                              "the most memory for transformed tiles; more take several passes"});
    list.push_back(std::move(schedule));
  }
  return list;
}

Names preferred_staged_schedules(const DeviceInfo& device) {
  Names names = preferred_tile_loops({}, device);
  for (std::string& name : names) name.insert(0, kStaged);
  return names;
}

ConvParts plan_staged(const WinogradStages& stages, const DeviceInfo& device,
                      const Schedule& schedule, const KnobValues& knobs) {
  auto [compute, filter, input, output] = stages;
  const int64_t channels = choose_channels(knobs, input, compute, device);
  const int64_t ic = filter.dst.shape[1], oc = filter.dst.shape[2];
  const int64_t padded_oc = round_up(oc, kRowAlignment);
  filter.dst = {compute, filter.dst.shape, "abc", {.gap = padded_oc - oc, .batch_gap = kMatrixGap}};
  ConvParts parts{.prepared = filter.dst};
  parts.weights.launches = {
      transform_launch(filter, kPreparedWeights, compute, channels, all_tiles(filter), device)};

  const TileBuffer factors("src", input.dst, channels_are_inner(input.src, channels));
  const TileBuffer sums("dst", output.src, channels_are_inner(output.dst, channels));
  const int64_t budget =
      std::min(knob_or(knobs, "SCRATCH_KIB", kUsualScratchKiB) * 1024, device.max_allocation);
  const int64_t tile_bytes =
      input.elements() * (round_up(ic, kRowAlignment) + padded_oc) * info(compute).size;
  const int64_t gap_bytes = 2 * input.elements() * kMatrixGap * info(compute).size;
  const int64_t most =
      std::max<int64_t>((budget - gap_bytes) / tile_bytes / kRowAlignment, 1) * kRowAlignment;
  const int64_t total = all_tiles(input).count;
  // Passes of equal size, so that the last is not a sliver.
  const int64_t step =
      round_up(ceil_div(total, std::max<int64_t>(ceil_div(total, most), 1)), kRowAlignment);

  Plan& plan = parts.rest;
  plan.path = schedule.name;
  for (int64_t first = 0; first < total; first += step) {
    const TileRange range{first, std::min(step, total - first)};
    const GemmProblem product{factors.matrices(range.count), filter.dst,
                              sums.matrices(range.count)};
    Plan multiply = plan_gemm(product, device, gemm_config(schedule, knobs));
    multiply.scratch.push_back({factors.name, product.a.bytes()});
    multiply.scratch.push_back({sums.name, product.c.bytes()});
    plan.numerics = multiply.numerics;
    input.dst = factors.tiles(range);
    output.src = sums.tiles(range);
    plan.launches.push_back(
        transform_launch(input, factors.name, compute, channels, range, device));
    append_plan(plan, std::move(multiply),
                {{"a", factors.name}, {"b", kPreparedWeights}, {"c", sums.name}, {"bias", ""}});
    plan.launches.push_back(transform_launch(output, sums.name, compute, channels, range, device));
  }
  return parts;
}

Names staged_layouts(const Plan& plan) {
  Names tags;
  for (const Scratch& scratch : plan.scratch) {
    if (scratch.name.starts_with(kTilesPrefix)) tags.push_back(split(scratch.name, ':').back());
  }
  return tags;
}

}  // namespace kerncheck
