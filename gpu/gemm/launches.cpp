#include "kerncheck/gpu/gemm/launches.hpp"

#include <algorithm>
#include <numeric>

namespace kerncheck {
namespace {

const std::vector<int> kTransposed = {0, 2, 1};

// Whether the last dimension lies along memory, rather than the one before it.
bool is_row_major(const TensorSpec& spec) {
  const int64_t rows = spec.layout.dims[1].back().stride;
  const int64_t columns = spec.layout.dims[2].back().stride;
  // Strides tie when the inner size is 1. Keeping the layout's direction saves a build.
  return rows != columns ? columns < rows : spec.shape[2] <= 1;
}

bool has_plain_matrices(const TensorSpec& spec) {
  return spec.layout.block(1) == 1 && spec.layout.block(2) == 1;
}

// As in kernels/gemm/groups.h.
ValueArgument grouping(int64_t size, int64_t period) {
  return by_value(std::array{static_cast<uint32_t>(size),
                             static_cast<uint32_t>(period == 0 ? kMaxExtent : period)});
}

// RESULT_PARAMETERS of kernels/gemm/epilogue.h.
void add_result(LaunchBuilder& builder, const std::string& buffer, const GemmProblem& result) {
  builder.tensor("C", buffer, result.c)
      .tensor("BIAS", "bias", result.bias_op == BiasOp::none ? TensorSpec() : result.bias)
      .argument(grouping(result.group_bias, result.group_period))
      .int32(result.m())
      .int32(result.n())
      .real(result.alpha)
      .real(result.beta)
      .real(result.mask_value())
      .post_ops(result.post, result.c.shape)
      .define("BIAS_OP", static_cast<int64_t>(result.bias_op))
      .define("SATURATES", result.saturate)
      .define("C_IS_PLAIN", result.c.layout.block(2) == 1);
}

// What kernels/gemm/deferred_store.h takes. It compiles the post-ops for each sum, so they are few.
bool can_defer_stores(const GemmProblem& result) {
  return info(result.c.dtype).size == 2 && has_plain_matrices(result.c) &&
         result.c.layout.stride(2) == 1 && result.beta == 0 &&
         (result.post.empty() || (result.post.size() == 1 && result.post[0].kind != PostKind::sum));
}

// `result` has an entry for each slice of each batch.
void multiply_into(const std::string& buffer, const GemmProblem& result, int64_t slices, Plan& plan,
                   const OrientedGemm& gemm, const Tiling& tiling, const DeviceInfo& device) {
  const bool streamed = tiling.problem().streamed;
  const int64_t depth = round_up(ceil_div(gemm.k(), slices), tiling.knobs().at("TK"));
  LaunchBuilder builder(streamed ? "gemm/streamed.cl" : "gemm/gemm.cl",
                        streamed ? "gemm_streamed" : "gemm", device, gemm.compute);
  builder.tensor("A", gemm.a.buffer, gemm.a.spec)
      .argument(grouping(gemm.a.group, gemm.result.group_period))
      .tensor("B", gemm.b.buffer, gemm.b.spec)
      .argument(grouping(gemm.b.group, gemm.result.group_period))
      .argument(by_value(std::array{static_cast<int32_t>(gemm.k()), static_cast<int32_t>(slices),
                                    static_cast<int32_t>(depth)}));
  builder.define("IN_PARTS", gemm.is_in_parts);
  add_result(builder, buffer, result);
  if (!streamed) return plan.launches.push_back(tiling.finish(builder, result.batch()));

  constexpr int64_t kTensorMapBytes = 128, kWarp = 32;
  const int64_t tiles = checked_product(tiling.tiles(), result.batch());
  const int64_t groups =
      std::min(tiles, device.compute_units * streamed_groups_per_unit(tiling.knobs()));
  builder.int32(gemm.a.spec.shape[0]).int32(gemm.b.spec.shape[0]).int32(tiles);
  builder.argument(BufferArgument{"tensor_maps"}).define("DEFERS_STORES", can_defer_stores(result));
  plan.scratch.push_back({"tensor_maps", groups * tiling.group_size() / kWarp * kTensorMapBytes});
  plan.launches.push_back(tiling.finish(builder, result.batch()));
  plan.launches.back().global = {groups * tiling.group_size()};
}

}  // namespace

bool GemmFactor::has_dense_runs() const {
  return !spec.layout.is_blocked() && spec.layout.stride(along_k ? 2 : 1) == 1;
}

int64_t GemmFactor::alignment() const {
  if (!has_dense_runs()) return 1;
  const Layout& layout = spec.layout;
  const int64_t between_entries = spec.shape[0] > 1 ? layout.stride(0) : 0;
  return std::gcd(layout.offset | between_entries | layout.stride(along_k ? 1 : 2), 16);
}

int64_t GemmFactor::whole_run() const {
  return is_packed ? 8 : std::gcd(alignment(), spec.shape[along_k ? 2 : 1]);
}

OrientedGemm::OrientedGemm(const GemmProblem& problem)
    : a{"a", problem.a, problem.group_a, is_row_major(problem.a)},
      b{"b", problem.b.permuted(kTransposed), problem.group_b, !is_row_major(problem.b)},
      result(problem),
      compute(compute_type(problem.operands())) {
  TensorSpec& bias = result.bias;
  if (problem.bias_op == BiasOp::row) {
    if (bias.rank() == 1) bias = bias.with_dimension(0);
    bias = bias.with_dimension(1).broadcast_to({bias.shape[0], problem.m(), problem.n()});
  }
  if (is_row_major(problem.c)) return;
  std::swap(a, b);
  result.c = result.c.permuted(kTransposed);
  if (problem.bias_op != BiasOp::none) bias = bias.permuted(kTransposed);
  for (PostOp& step : result.post) {
    if (step.has_operand()) step.operand = step.operand.permuted(kTransposed);
  }
}

TileProblem OrientedGemm::tile_problem() const {
  const auto operand = [](const GemmFactor& factor) {
    return TileProblem::Operand{factor.spec.dtype, factor.along_k,
                                has_plain_matrices(factor.spec) ? 16 : 1};
  };
  const Layout& c = result.c.layout;
  return {.m = result.m(),
          .n = result.n(),
          .k = k(),
          .entries = result.batch(),
          .a = operand(a),
          .b = operand(b),
          .compute = compute,
          .result_run = std::gcd(std::gcd(c.offset, c.stride(1)), 8),
          .may_split_k = true};
}

void add_product(Plan& plan, const OrientedGemm& gemm, const Tiling& tiling, int64_t slices,
                 const DeviceInfo& device) {
  const GemmProblem& result = gemm.result;
  if (slices == 1) return multiply_into("c", result, 1, plan, gemm, tiling, device);

  constexpr int64_t kRun = 4, kGroup = 64;
  const int64_t padded_n = round_up(result.n(), kRun);
  const bool integers = result.has_integer_inputs();
  const GemmProblem partial{.c = TensorSpec(integers ? DType::s32 : gemm.compute,
                                            {result.batch() * slices, result.m(), result.n()}, "x",
                                            {.gap = padded_n - result.n()})};
  plan.scratch.push_back(
      {"partial_sums", round_up(partial.c.bytes(), kRun * info(partial.c.dtype).size)});
  multiply_into("partial_sums", partial, slices, plan, gemm, tiling, device);

  const int64_t count = result.batch() * result.m() * padded_n / kRun;
  LaunchBuilder total("gemm/add_slices.cl", "add_slices", device, gemm.compute);
  total.define("SUM_IS_INT", integers);
  total.argument(BufferArgument{"partial_sums"}).int32(slices).int64(count);
  add_result(total, "c", result);
  plan.launches.push_back(total.finish({round_up(count, kGroup)}, {kGroup}));
}

}  // namespace kerncheck
