#include "kerncheck/harness/primitives/gemm.hpp"

#include <algorithm>

#include "kerncheck/harness/import/onnx/operators.hpp"

namespace kerncheck::onnx_import {
namespace {

Translation product(int64_t batch, int64_t m, int64_t n, int64_t k, const Tensor& result) {
  Translation gemm{Case(gemm_primitive())};
  for (const auto& [name, size] : {std::pair("batch", batch), {"m", m}, {"n", n}, {"k", k}}) {
    gemm.test.set(name, size);
  }
  gemm.output("c", reshaped(result, {batch, m, n}));
  return gemm;
}

// GEMM has no zero points, so they are subtracted here. f16 holds any difference exactly.
void subtract_zero_points(Tensor& a, Tensor& b, const Node& node) {
  std::vector<double> differences[] = {a.values(), b.values()};
  Tensor* const operands[] = {&a, &b};
  bool fits_s8 = true;
  for (size_t side = 0; side < 2; ++side) {
    if (const Tensor* zero = node.optional_input(2 + side)) {
      // a's vector of zero points has one for each row.
      const bool is_column = side == 0 && zero->shape().size() == 1;
      const Tensor zeros = broadcast(is_column ? reshaped(*zero, {zero->size(), 1}) : *zero,
                                     operands[side]->shape());
      std::ranges::transform(differences[side], zeros.values(), differences[side].begin(),
                             std::minus());
    }
    fits_s8 &= std::ranges::all_of(
        differences[side], [](double value) { return round_to(DType::s8, value) == value; });
  }
  for (size_t side = 0; side < 2; ++side) {
    *operands[side] =
        Tensor(fits_s8 ? DType::s8 : DType::f16, operands[side]->shape(), differences[side]);
  }
}

}  // namespace

Translations translate_gemm(const Node& node) {
  const Tensor &a = node.input(0), &b = node.input(1);
  require(a.shape().size() == 2 && b.shape().size() == 2, "Gemm takes two matrices");
  const bool flip_a = node.integer("transA", 0) != 0, flip_b = node.integer("transB", 0) != 0;
  const int64_t m = a.shape()[flip_a], k = a.shape()[!flip_a], n = b.shape()[!flip_b];
  Translation gemm = product(1, m, n, k, node.outputs[0]);
  const auto add = [&](const std::string& name, const Tensor& stored, bool flipped,
                       const Shape& shape) {
    gemm.test.set(name + ".layout", flipped ? "col" : "x");
    gemm.input(name, from_layout(stored, shape, flipped ? "col" : "x"));
  };
  add("a", a, flip_a, {1, m, k});
  add("b", b, flip_b, {1, k, n});
  gemm.test.set("alpha", node.attribute("alpha", 1.0));
  node.integer("broadcast", 0);  // Old operator sets ask for what is now always done.
  const double beta = node.attribute("beta", 1.0);
  if (node.optional_input(2) != nullptr && beta != 0) {
    gemm.test.set("beta", beta);
    gemm.input("c", broadcast(node.input(2), {1, m, n}));
  }
  return {gemm};
}

Translations translate_matmul(const Node& node) {
  Tensor a = node.input(0), b = node.input(1);
  require(!a.shape().empty() && !b.shape().empty(), "MatMul takes no scalars");
  if (a.shape().size() == 1) a = reshaped(a, {1, a.size()});
  if (b.shape().size() == 1) b = reshaped(b, {b.size(), 1});
  if (node.inputs.size() > 2) subtract_zero_points(a, b, node);

  const int64_t m = a.shape().rbegin()[1], k = a.shape().back(), n = b.shape().back();
  Shape batches(std::max(a.shape().size(), b.shape().size()) - 2, 1);
  for (const Tensor* operand : {&a, &b}) {
    std::transform(operand->shape().rbegin() + 2, operand->shape().rend(), batches.rbegin(),
                   batches.rbegin(),
                   [](int64_t own, int64_t other) { return own == 1 ? other : own; });
  }
  const int64_t batch = element_count(batches);
  Translation gemm = product(batch, m, n, k, node.outputs[0]);
  const auto add = [&](const std::string& name, const Tensor& operand, int64_t rows,
                       int64_t columns) {
    if (batch > 1 && operand.size() == rows * columns) {
      gemm.test.set("group_" + name, batch);
      return gemm.input(name, reshaped(operand, {1, rows, columns}));
    }
    Shape full = batches;
    full.insert(full.end(), {rows, columns});
    gemm.input(name, reshaped(broadcast(operand, full), {batch, rows, columns}));
  };
  add("a", a, m, k);
  add("b", b, k, n);
  return {gemm};
}

}  // namespace kerncheck::onnx_import
