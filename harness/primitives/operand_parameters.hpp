#pragma once

#include "kerncheck/harness/case/primitive.hpp"
#include "kerncheck/reference/spec/post_ops.hpp"

namespace kerncheck {

using Table = std::vector<Parameter>;

/// How an operand appears in a primitive's table.
struct OperandRow {
  std::string name;
  DType default_type = DType::f32;
  bool is_value = true;        ///< The `dtype` shorthand sets it.
  bool is_activation = false;  ///< The `layout` shorthand sets it.
  Condition present = always;
  std::string needs;    ///< `present`, in words.
  Generator draw_type;  ///< Unset keeps the default, as for the layout.
  Generator draw_layout;
};

/// Appends NAME.dtype, .layout, .gap, .batch_gap and .offset. The first two are compiled in.
void add_operand(Table& table, const OperandRow& row);
/// The operand as those five parameters describe it.
TensorSpec operand_spec(const Case& test, const std::string& name, Shape shape);

/// Appends `post` and the parameters of its operands, for a result whose rank `rank` gives.
void add_post_ops(Table& table, std::function<int(const Case&)> rank, Condition applies = always,
                  std::string needs = {});
PostOps post_ops_of(const Case& test, const Shape& result);

/// A random order of the dimensions, with up to `most_blocks` inner blocks.
std::string draw_layout_tag(Draw& draw, int rank, int most_blocks);
/// Usually the type of the earlier operand `like`, and one time in `odds` any of `others`.
Generator type_like(const std::string& like, int64_t odds, Names others);

}  // namespace kerncheck
