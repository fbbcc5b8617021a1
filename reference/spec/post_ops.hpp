#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kerncheck/reference/spec/operand.hpp"

namespace kerncheck {

// clang-format off
enum class PostKind : uint8_t {
  sum, relu, relu6, clip, linear, abs, square, sqrt, exp, log, pow, round, tanh, logistic, elu,
  soft_relu, swish, mish, hardswish, hardsigmoid, gelu_tanh, gelu_erf,
  add, sub, mul, div, min, max, prelu  // These take an operand.
};
// clang-format on

/// One step of the chain that follows a primitive. docs/primitives.md has the formulas.
struct PostOp {
  PostKind kind = PostKind::relu;
  float alpha = 0;  ///< Of `sum`: the scale.
  float beta = 0;   ///< Of `sum`: the zero point.
  /// The result's rank, with size 1 wherever it is broadcast.
  TensorSpec operand;

  bool has_operand() const { return kind >= PostKind::add; }
  bool operator==(const PostOp&) const = default;
};

using PostOps = std::vector<PostOp>;

inline constexpr int kMaxPostOps = 8;

/// In the order of PostKind.
const Names& post_op_names();
/// How many of alpha and beta the kind uses.
int scalar_count(PostKind kind);

/// Reads benchdnn's spelling, such as "sum:0.5+add:f16:per_dim_1+relu", for a result of `shape`.
PostOps parse_post_ops(std::string_view text, const Shape& shape);
/// The steps of a chain, as text.
Names split_post_ops(std::string_view text);
/// A broadcast mask from a number or from a benchdnn policy such as "per_dim_01".
int64_t parse_broadcast_mask(std::string_view text, int rank);

/// "post0" for the first step, and so on.
std::string post_operand_name(size_t step);
void validate(const PostOps& chain, const Shape& shape);
/// The result, which is read too if `read` or if the chain has a `sum`, and the chain's operands.
void append_result(Operands& operands, std::string name, const TensorSpec& result,
                   const PostOps& chain, bool read = false);

}  // namespace kerncheck
