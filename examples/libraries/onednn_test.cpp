// oneDNN's CPU primitives, as code that works on host memory.
#include <dnnl.hpp>
#include <kerncheck/harness/testing/gtest.hpp>

namespace {

using dnnl::memory;
using kerncheck::HostCall;
using Arguments = std::map<int, std::string>;

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory::desc describe(const HostCall& call, const std::string& name) {
  if (!call.has(name)) return {};
  using Type = memory::data_type;
  using Tag = memory::format_tag;
  static const std::map<std::string, Type> types = {{"f32", Type::f32},
                                                    {"bf16", Type::bf16},
                                                    {"s32", Type::s32},
                                                    {"s8", Type::s8},
                                                    {"u8", Type::u8}};
  static const std::map<std::string, Tag> blocked = {{"nChw8c", Tag::nChw8c},
                                                     {"nChw16c", Tag::nChw16c},
                                                     {"NChw16n16c", Tag::NChw16n16c},
                                                     {"OIhw8i8o", Tag::OIhw8i8o}};
  const kerncheck::TensorSpec& spec = call.spec(name);
  const Type type = types.at(call.test.text(name + ".dtype"));
  if (spec.layout.is_blocked())
    return {spec.shape, type, blocked.at(call.test.text(name + ".layout"))};
  memory::dims strides;
  for (int dim = 0; dim < spec.rank(); ++dim) strides.push_back(spec.layout.stride(dim));
  return {spec.shape, type, strides};
}

// Builds a primitive and runs it. A problem that oneDNN does not implement is a skip.
template <class Primitive, class... Description>
void run(const HostCall& call, const Arguments& operands, const Description&... description) try {
  using Planned = typename Primitive::primitive_desc;
  const Primitive primitive([&] {
    if constexpr (std::is_same_v<Primitive, dnnl::reorder> || DNNL_VERSION_MAJOR >= 3) {
      return Planned(cpu(), description...);
    } else {
      return Planned({description...}, cpu());
    }
  }());
  std::unordered_map<int, memory> arguments;
  for (const auto& [role, name] : operands) {
    if (call.has(name)) arguments[role] = memory(describe(call, name), cpu(), call.data(name));
  }
  dnnl::stream stream(cpu());
  primitive.execute(stream, arguments);
  stream.wait();
} catch (const dnnl::error& error) {
  if (error.status != dnnl_unimplemented) throw;
  throw kerncheck::Unsupported(error.what());
}

memory::dims pair(const HostCall& call, const char* height, const char* width, int less = 0) {
  return {call.test.integer(height) - less, call.test.integer(width) - less};
}

void matmul(const HostCall& call) {
  run<dnnl::matmul>(call, {{DNNL_ARG_SRC, "a"}, {DNNL_ARG_WEIGHTS, "b"}, {DNNL_ARG_DST, "c"}},
                    describe(call, "a"), describe(call, "b"), describe(call, "c"));
}

void convolution(const HostCall& call) {
  run<dnnl::convolution_forward>(
      call,
      {{DNNL_ARG_SRC, "src"},
       {DNNL_ARG_WEIGHTS, "weights"},
       {DNNL_ARG_BIAS, "bias"},
       {DNNL_ARG_DST, "dst"}},
      dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      describe(call, "src"), describe(call, "weights"), describe(call, "bias"),
      describe(call, "dst"), pair(call, "sh", "sw"), pair(call, "dil_h", "dil_w", 1),
      pair(call, "pad_top", "pad_left"), pair(call, "pad_bottom", "pad_right"));
}

void pooling(const HostCall& call) {
#if DNNL_VERSION_MAJOR >= 3
  using Pooling = dnnl::pooling_forward;
#else
  using Pooling = dnnl::pooling_v2_forward;
#endif
  static const std::map<std::string, dnnl::algorithm> algorithms = {
      {"max", dnnl::algorithm::pooling_max},
      {"avg", dnnl::algorithm::pooling_avg_exclude_padding},
      {"avg_pad", dnnl::algorithm::pooling_avg_include_padding}};
  run<Pooling>(call, {{DNNL_ARG_SRC, "src"}, {DNNL_ARG_DST, "dst"}},
               dnnl::prop_kind::forward_inference, algorithms.at(call.test.text("alg")),
               describe(call, "src"), describe(call, "dst"), pair(call, "sh", "sw"),
               pair(call, "kh", "kw"), pair(call, "dil_h", "dil_w", 1),
               pair(call, "pad_top", "pad_left"), pair(call, "pad_bottom", "pad_right"));
}

void reorder(const HostCall& call) {
  run<dnnl::reorder>(call, {{DNNL_ARG_FROM, "src"}, {DNNL_ARG_TO, "dst"}}, describe(call, "src"),
                     cpu(), describe(call, "dst"));
}

const std::string kWindows = R"(
n = "1..3"
h = "1..20"
w = "1..20"
kh = "1..5"
kw = "1..5"
sh = "1..3"
sw = "1..3"
dil_h = "1..2"
dil_w = "1..2"
pad_top = "0..2"
pad_bottom = "0..2"
pad_left = "0..2"
pad_right = "0..2"
layout = ["nchw", "nhwc", "nChw8c"]
)";

const std::string kMatmul = R"(
primitive = "gemm"
[domain]
m = "1..100"
n = "1..100"
k = "1..300"
batch = "1..3"
a = { layout = ["row", "col"], gap = "0..5" }
b = { layout = ["row", "col"], gap = "0..5" }
c.gap = "0..5"
)";

const std::string kConvolution = R"(
primitive = "conv"
[domain]
ic = "1..24"
oc = "1..24"
with_bias = [false, true]
weights.layout = ["oihw", "hwio", "OIhw8i8o"]
)" + kWindows;

const std::string kPooling = R"(
primitive = "pool"
# oneDNN refuses any average that could have a window without a tap inside the input.
require = [
  "alg != 'avg' || dil_h <= h && max(pad_top, pad_bottom) <= (kh - 1) * dil_h",
  "alg != 'avg' || dil_w <= w && max(pad_left, pad_right) <= (kw - 1) * dil_w",
]
[domain]
alg = ["max", "avg", "avg_pad"]
dtype = ["f32", "s8", "u8"]
c = "1..40"
)" + kWindows;

const std::string kReorder = R"(
primitive = "reorder"
[domain]
d0 = "1..20"
d1 = "1..40"
d2 = "1..9"
d3 = "1..9"
src.dtype = ["f32", "bf16", "s32", "s8", "u8"]
src.layout = ["nchw", "nhwc", "nChw8c", "nChw16c", "NChw16n16c"]
dst.layout = ["nchw", "nhwc", "nChw8c", "nChw16c", "NChw16n16c"]
)";

KERNCHECK_TEST(OneDnn, Matmul, kMatmul, matmul);
KERNCHECK_TEST(OneDnn, Convolution, kConvolution, convolution);
KERNCHECK_TEST(OneDnn, Pooling, kPooling, pooling);
KERNCHECK_TEST(OneDnn, Reorder, kReorder + "dst.dtype = ['f32', 'bf16', 's8', 'u8']", reorder);
KERNCHECK_TEST(OneDnn, ReorderToS32, kReorder + "dst.dtype = 's32'", reorder);

}  // namespace
