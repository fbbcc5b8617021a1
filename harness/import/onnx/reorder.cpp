#include "kerncheck/harness/primitives/reorder.hpp"

#include <algorithm>
#include <numeric>

#include "kerncheck/harness/import/onnx/operators.hpp"
#include "kerncheck/reference/spec/layout_tag.hpp"

namespace kerncheck::onnx_import {
namespace {

Shape shape_of(const Node& node) {
  return node.input(0).shape().empty() ? Shape{1} : node.input(0).shape();
}

// `count` entries of a dimension, from `first`.
Tensor slice(const Tensor& tensor, int64_t dim, int64_t first, int64_t count) {
  TensorSpec view(tensor.dtype(), tensor.shape());
  view.layout.offset = first * view.layout.stride(dim);
  view.shape[dim] = view.layout.dims[dim].front().extent = count;
  return unpack(view, tensor.bytes().data());
}

// `side` is the quantised operand. A reorder has one zero point, so a node with several becomes one
// case for each entry of its axis.
Translations translate_scaling(const Node& node, const std::string& side) {
  const Shape shape = shape_of(node);
  const Tensor src = reshaped(node.input(0), shape), dst = reshaped(node.outputs[0], shape);
  require<Unsupported>(node.integer("block_size", 0) == 0, "scales by block");
  const int64_t given_axis = node.integer("axis", 1), entries = node.input(1).size();
  const int64_t axis = entries == 1     ? 0
                       : given_axis < 0 ? given_axis + std::ssize(shape)
                                        : given_axis;
  require(axis >= 0 && axis < std::ssize(shape), "axis {} is outside {}", given_axis,
          to_string(shape));

  Case test(reorder_primitive());
  set_reorder_shape(test, shape);
  const int64_t mask = entries == 1 ? 0 : 1 << axis;
  test.set(side + "_scale_mask", mask);
  if (side == "dst") {
    node.integer("output_dtype", 0);  // The stored output has that type.
    test.set("zero_after_round", int64_t{1});
    test.set("saturate", int64_t{node.integer("saturate", 1) != 0 && info(dst.dtype()).is_float});
  }
  const Tensor scale = reshaped(node.input(1), scale_shape(shape, mask));
  const Tensor* given_zeros = node.optional_input(2);
  const std::vector<double> zeros = given_zeros != nullptr
                                        ? reshaped(*given_zeros, {entries}).values()
                                        : std::vector<double>(entries);
  const bool splits = std::ranges::adjacent_find(zeros, std::not_equal_to()) != zeros.end();

  Translations slices;
  for (int64_t entry = 0; entry < (splits ? entries : std::min<int64_t>(entries, 1)); ++entry) {
    const auto part = [&](const Tensor& tensor) {
      return splits ? slice(tensor, axis, entry, 1) : tensor;
    };
    require<Unsupported>(round_to(DType::s32, zeros[entry]) == zeros[entry],
                         "a fractional zero point");
    Translation& reorder = slices.emplace_back(Translation{test});
    reorder.test.set(side + "_zero", static_cast<int64_t>(zeros[entry]));
    reorder.input("src", part(src));
    reorder.input(side + "_scale", part(scale));
    reorder.output("dst", part(dst));
    set_reorder_shape(reorder.test, reorder.inputs["src"].shape());
  }
  return slices;
}

}  // namespace

// The output's memory is the input in the layout that lists the dimensions as `perm` does.
Translations translate_transpose(const Node& node) {
  const Shape shape = shape_of(node);
  Translation reorder{Case(reorder_primitive())};
  set_reorder_shape(reorder.test, shape);
  Shape reversed(shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape order = node.attribute("perm", reversed);
  require(std::ranges::is_permutation(order, reversed), "perm {} does not suit {}",
          to_string(order), to_string(shape));
  const std::string tag = to_string(LayoutTag{.order = {order.begin(), order.end()}});
  reorder.test.set("dst.layout", tag);
  reorder.input("src", reshaped(node.input(0), shape));
  reorder.output("dst", from_layout(node.outputs[0], shape, tag));
  return {reorder};
}

Translations translate_quantize(const Node& node) { return translate_scaling(node, "dst"); }
Translations translate_dequantize(const Node& node) { return translate_scaling(node, "src"); }

}  // namespace kerncheck::onnx_import
