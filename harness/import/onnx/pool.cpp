#include "kerncheck/harness/primitives/pool.hpp"

#include "kerncheck/harness/import/onnx/operators.hpp"
#include "kerncheck/harness/primitives/window_parameters.hpp"

namespace kerncheck::onnx_import {
namespace {

// ONNX counts through the whole tensor, and within a plane either row-major or column-major.
Tensor plane_indices(const Tensor& stored, const Shape& plane, bool column_major) {
  std::vector<double> indices = stored.values();
  const Layout row_major = TensorSpec(DType::s32, plane).layout;
  for (double& index : indices) {
    int64_t position = static_cast<int64_t>(index) % element_count(plane);
    if (column_major) {
      const Shape reversed = coordinates_of(position, {plane.rbegin(), plane.rend()});
      position = row_major.offset_of({reversed.rbegin(), reversed.rend()});
    }
    index = static_cast<double>(position);
  }
  return {DType::s32, stored.shape(), indices};
}

}  // namespace

Translations translate_pool(const Node& node) {
  const Shape& shape = node.input(0).shape();
  require(shape.size() > 2, "pooling needs a spatial dimension, and the input is {}",
          to_string(shape));
  const Shape plane(shape.begin() + 2, shape.end());
  Translation pool{Case(pool_primitive())};
  pool.test.set("n", shape[0]);
  pool.test.set("c", shape[1]);
  set_window(pool.test, window_of(node, node.attribute("kernel_shape", plane), shape), shape);
  pool.test.set("ceil", int64_t{node.integer("ceil_mode", 0) != 0});
  if (node.type.ends_with("AveragePool")) {
    pool.test.set("alg", node.integer("count_include_pad", 0) != 0 ? "avg_pad" : "avg");
  }
  pool.input("src", node.input(0));
  pool.output("dst", node.outputs[0]);
  const bool column_major = node.integer("storage_order", 0) != 0;
  if (node.outputs.size() > 1) {
    pool.test.set("with_indices", int64_t{1});
    pool.test.set("index_base", "plane");
    pool.output("indices", plane_indices(node.outputs[1], plane, column_major));
  }
  return {pool};
}

}  // namespace kerncheck::onnx_import
