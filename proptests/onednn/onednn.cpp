#include "onednn.hpp"

#include <algorithm>
#include <cstring>

namespace kerncheck::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;

memory::data_type type_of(DType type) {
  switch (type) {
    case DType::f32: return memory::data_type::f32;
    case DType::f16: return memory::data_type::f16;
    case DType::bf16: return memory::data_type::bf16;
    case DType::s32: return memory::data_type::s32;
    case DType::s8: return memory::data_type::s8;
    case DType::u8: return memory::data_type::u8;
    default: fail<Unsupported>("oneDNN 2 has no {}", info(type).name);
  }
}

// oneDNN 2 has no hardsigmoid, and its hardswish and soft_relu take no constants.
algorithm algorithm_of(const PostOp& op) {
  using enum PostKind;
  static const std::map<PostKind, algorithm> kAlgorithms = {
      {relu, algorithm::eltwise_relu},     {clip, algorithm::eltwise_clip},
      {linear, algorithm::eltwise_linear}, {abs, algorithm::eltwise_abs},
      {square, algorithm::eltwise_square}, {round, algorithm::eltwise_round},
      {add, algorithm::binary_add},        {sub, algorithm::binary_sub},
      {mul, algorithm::binary_mul},        {div, algorithm::binary_div},
      {min, algorithm::binary_min},        {max, algorithm::binary_max}};
  const auto found = kAlgorithms.find(op.kind);
  require<Unsupported>(found != kAlgorithms.end(),
                       "oneDNN approximates this post-op less closely than OpenCL may");
  return found->second;
}

memory allocate(const TensorSpec& spec) {
  const memory::desc bytes({spec.bytes() + 1}, memory::data_type::u8, memory::format_tag::a);
  memory buffer(bytes, engine());
  std::memset(buffer.get_data_handle(), 0, spec.bytes());
  return buffer;
}

std::byte* bytes_of(const memory& buffer) {
  return static_cast<std::byte*>(buffer.get_data_handle());
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::desc describe(const TensorSpec& spec) {
  require<Unsupported>(element_count(spec.shape) > 0, "an empty tensor");
  dnnl_memory_desc_t description{.ndims = spec.rank(),
                                 .data_type = memory::convert_to_c(type_of(spec.dtype)),
                                 .format_kind = dnnl_blocked};
  dnnl_blocking_desc_t& blocking = description.format_desc.blocking;
  std::map<int64_t, std::pair<int, int64_t>, std::greater<>> blocks_by_stride;
  for (int dim = 0; dim < spec.rank(); ++dim) {
    description.dims[dim] = spec.shape[dim];
    description.padded_dims[dim] = spec.layout.padded_shape()[dim];
    blocking.strides[dim] = spec.layout.stride(dim);
    for (const Layout::Level& level : std::span(spec.layout.dims[dim]).subspan(1)) {
      blocks_by_stride[level.stride] = {dim, level.extent};
    }
  }
  for (const auto& [stride, block] : blocks_by_stride) {
    blocking.inner_idxs[blocking.inner_nblks] = block.first;
    blocking.inner_blks[blocking.inner_nblks++] = block.second;
  }
  return description;
}

dnnl::primitive_attr attributes_of(const PostOps& chain) {
  dnnl::post_ops steps;
  for (const PostOp& op : chain) {
    if (op.kind == PostKind::sum) {
      require<Unsupported>(op.beta == 0, "a sum with a zero point");
      steps.append_sum(op.alpha);
    } else if (op.has_operand()) {
      steps.append_binary(algorithm_of(op), describe(op.operand));
    } else {
      steps.append_eltwise(1, algorithm_of(op), op.alpha, op.beta);
    }
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  return attributes;
}

WindowDims::WindowDims(const Window& window, const Shape& input, const Shape& output) {
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation - 1);
    pad_begin.push_back(axis.pad_begin);
    pad_end.push_back((output[2 + i] - 1) * axis.stride + axis.extent() - input[2 + i] -
                      axis.pad_begin);
  }
}

Call::Call(Operands operands, const Tensors& inputs) : operands_(std::move(operands)) {
  for (const Operand& operand : operands_) {
    const memory& buffer = buffers_[operand.name] = allocate(operand.spec);
    if (operand.is_input()) pack(inputs.at(operand.name), operand.spec.layout, bytes_of(buffer));
  }
}

const TensorSpec& Call::spec(const std::string& operand) const {
  return std::ranges::find(operands_, operand, &Operand::name)->spec;
}

void Call::bind(int argument, const std::string& operand) {
  const TensorSpec& own = spec(operand);
  std::byte* first = bytes_of(buffers_.at(operand)) + own.layout.offset * info(own.dtype).size;
  bind(argument, memory(describe(own), engine(), first));
}

void Call::bind(const PostOps& chain) {
  for (int step = 0; step < std::ssize(chain); ++step) {
    if (!chain[step].has_operand()) continue;
    bind(DNNL_ARG_ATTR_MULTIPLE_POST_OP(step) | DNNL_ARG_SRC_1, post_operand_name(step));
  }
}

void Call::copy_first(const memory& from, const memory& to) {
  copy_ = dnnl::reorder(from, to);
  copy_arguments_ = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
}

void Call::run() {
  if (copy_) copy_.execute(stream_, copy_arguments_);
  primitive_.execute(stream_, arguments_);
  stream_.wait();
}

std::span<const std::byte> Call::buffer(const std::string& operand) const {
  return {bytes_of(buffers_.at(operand)), static_cast<size_t>(spec(operand).bytes())};
}

std::string Call::implementation() const {
  const char* name = nullptr;
  dnnl_primitive_desc_query(primitive_.get_primitive_desc(), dnnl_query_impl_info_str, 0, &name);
  return name;
}

Call prepare_pool(const PoolProblem& problem, const Tensors& inputs) {
  const WindowDims window(problem.window, problem.src.shape, problem.dst.shape);
  for (size_t i = 0; i < problem.window.size(); ++i) {
    require<Unsupported>(problem.algorithm != PoolAlgorithm::avg_pad ||
                             window.pad_end[i] <= std::max<int64_t>(problem.window[i].pad_end, 0),
                         "oneDNN counts the overhang of ceil as padding");
    require<Unsupported>(window.pad_end[i] >= -window.strides[i],
                         "oneDNN crops at most one stride");
    require<Unsupported>(
        problem.algorithm != PoolAlgorithm::avg || window.dilations[i] < problem.src.shape[2 + i],
        "oneDNN refuses gaps between taps that are as wide as the input");
  }
  require<Unsupported>(std::ranges::count(problem.post, PostKind::sum, &PostOp::kind) == 0,
                       "oneDNN's pooling ignores a sum");
  require<Unsupported>(!problem.saturate, "oneDNN does not saturate floats");
  const algorithm kinds[] = {algorithm::pooling_max, algorithm::pooling_avg_exclude_padding,
                             algorithm::pooling_avg_include_padding};
  const algorithm kind = kinds[static_cast<int>(problem.algorithm)];
  const memory::desc src = describe(problem.src), dst = describe(problem.dst);
  const auto purpose = problem.is_forward() && !problem.indices ? dnnl::prop_kind::forward_inference
                                                                : dnnl::prop_kind::forward_training;
  const auto forward = implemented([&] {
    return dnnl::pooling_v2_forward::primitive_desc(
        {purpose, kind, src, dst, window.strides, window.kernel, window.dilations, window.pad_begin,
         window.pad_end},
        attributes_of(problem.post), engine());
  });
  const memory workspace(forward.workspace_desc(), engine());
  const auto forward_call = [&](const Operands& operands) {
    Call call(operands, inputs);
    call.set_primitive(dnnl::pooling_v2_forward(forward));
    call.bind(DNNL_ARG_SRC, "src");
    call.bind(DNNL_ARG_DST, "dst");
    call.bind(DNNL_ARG_WORKSPACE, workspace);
    call.bind(problem.post);
    return call;
  };
  if (problem.is_forward()) return forward_call(problem.operands());

  if (problem.is_max())
    forward_call({{"src", problem.src}, {"dst", problem.dst, Access::write}}).run();
  Call call({{"diff_dst", problem.dst}, {"diff_src", problem.src, Access::write}}, inputs);
  call.set_primitive(dnnl::pooling_v2_backward(implemented([&] {
    return dnnl::pooling_v2_backward::primitive_desc(
        {kind, src, dst, window.strides, window.kernel, window.dilations, window.pad_begin,
         window.pad_end},
        engine(), forward);
  })));
  call.bind(DNNL_ARG_DIFF_DST, "diff_dst");
  call.bind(DNNL_ARG_DIFF_SRC, "diff_src");
  call.bind(DNNL_ARG_WORKSPACE, workspace);
  return call;
}

Call prepare_conv(const ConvProblem& problem, const Tensors& inputs, bool lays_out_weights) {
  const WindowDims window(problem.window, problem.src.shape, problem.dst.shape);
  for (size_t i = 0; i < problem.window.size(); ++i) {
    require<Unsupported>(window.pad_end[i] > -window.strides[i], "oneDNN crops less than a stride");
  }
  require<Unsupported>(
      !problem.with_bias || problem.bias.layout.span() - problem.bias.layout.offset == problem.oc(),
      "oneDNN's GEMM convolution ignores the stride of the bias");
  memory::dims sizes = problem.weights.shape;
  if (problem.groups > 1) {
    require<Unsupported>(problem.weights.layout.block(0) == 1, "a block would span groups");
    sizes.insert(sizes.begin(), problem.groups);
    sizes[1] /= problem.groups;
  }
  const memory::desc given =
      problem.groups > 1 ? describe(problem.weights).reshape(sizes) : describe(problem.weights);
  const memory::desc any(sizes, type_of(problem.weights.dtype), memory::format_tag::any);
  const auto planned = implemented([&] {
    return dnnl::convolution_forward::primitive_desc(
        {dnnl::prop_kind::forward_inference,
         lays_out_weights ? algorithm::convolution_auto : algorithm::convolution_direct,
         describe(problem.src), lays_out_weights ? any : given,
         problem.with_bias ? describe(problem.bias) : memory::desc(), describe(problem.dst),
         window.strides, window.dilations, window.pad_begin, window.pad_end},
        attributes_of(problem.post), engine());
  });
  Call call(problem.operands(), inputs);
  call.set_primitive(dnnl::convolution_forward(planned));
  call.bind(DNNL_ARG_SRC, "src");
  call.bind(DNNL_ARG_DST, "dst");
  if (problem.with_bias) call.bind(DNNL_ARG_BIAS, "bias");
  call.bind(problem.post);

  call.bind(DNNL_ARG_WEIGHTS, "weights");
  const memory weights(given, engine(), call.bound(DNNL_ARG_WEIGHTS).get_data_handle());
  const bool copies = lays_out_weights && planned.weights_desc() != given;
  call.bind(DNNL_ARG_WEIGHTS, copies ? memory(planned.weights_desc(), engine()) : weights);
  if (copies) call.copy_first(weights, call.bound(DNNL_ARG_WEIGHTS));
  return call;
}

// oneDNN 2 has one scale, so it is given src_scale / dst_scale.
Call prepare_reorder(const ReorderProblem& problem, const Tensors& inputs) {
  require<Unsupported>(!problem.rounds_before_zero() && problem.sum_zero == 0 &&
                           !(problem.saturate && info(problem.dst.dtype).is_float) &&
                           !(problem.dst_scale && problem.sum_scale != 0),
                       "oneDNN 2 has no such formula");
  const memory::desc src = describe(problem.src), dst = describe(problem.dst);
  int mask = 0;
  for (const auto& scale : {problem.src_scale, problem.dst_scale}) {
    for (int dim = 0; scale && dim < scale->rank(); ++dim) mask |= (scale->shape[dim] > 1) << dim;
  }
  const int lowest_bit = mask & -mask;
  require<Unsupported>(((mask + lowest_bit) & mask) == 0,
                       "oneDNN 2 needs a mask of adjacent dimensions");
  const Shape shape = scale_shape(problem.src.shape, mask);
  std::vector<float> scales(element_count(shape));
  for (int64_t i = 0; i < std::ssize(scales); ++i) {
    const auto scale = [&](const char* name) {
      return inputs.contains(name) ? broadcast_value(inputs.at(name), shape, i) : 1;
    };
    scales[i] = static_cast<float>(scale("src_scale") / scale("dst_scale"));
  }
  PostOps chain;
  if (problem.sum_scale != 0)
    chain.push_back({PostKind::sum, static_cast<float>(problem.sum_scale)});
  dnnl::primitive_attr attributes = attributes_of(chain);
  attributes.set_output_scales(mask, scales);
  if (problem.src_zero != 0) attributes.set_zero_points(DNNL_ARG_SRC, 0, {problem.src_zero});
  if (problem.dst_zero != 0) attributes.set_zero_points(DNNL_ARG_DST, 0, {problem.dst_zero});

  Call call(problem.operands(), inputs);
  call.set_primitive(dnnl::reorder(implemented(
      [&] { return dnnl::reorder::primitive_desc(engine(), src, engine(), dst, attributes); })));
  call.bind(DNNL_ARG_FROM, "src");
  call.bind(DNNL_ARG_TO, "dst");
  return call;
}

}  // namespace kerncheck::onednn
