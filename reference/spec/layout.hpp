#pragma once

#include <string_view>
#include <vector>

#include "kerncheck/reference/spec/dtype.hpp"
#include "kerncheck/reference/spec/shape.hpp"

namespace kerncheck {

/// Maps coordinates to offsets, in elements: `offset` plus one term for each dimension.
struct Layout {
  struct Level {
    int64_t extent;
    int64_t stride;
    bool operator==(const Level&) const = default;
  };

  int64_t offset = 0;
  /// For each logical dimension, its outer level and then its inner blocks.
  std::vector<std::vector<Level>> dims;

  int64_t offset_along(size_t dim, int64_t index) const;
  int64_t offset_of(const Shape& coordinates) const;
  /// The stride of the outer level.
  int64_t stride(size_t dim) const { return dims[dim].front().stride; }
  /// The product of a dimension's inner blocks: 1 if it has none.
  int64_t block(size_t dim) const;
  bool is_blocked() const;
  /// The shape with the lanes that blocking adds.
  Shape padded_shape() const;
  /// The length of a buffer that ends with the last element or lane. 0 for an empty tensor.
  int64_t span() const;

  bool operator==(const Layout&) const = default;
};

/// Unused elements in a buffer.
struct Gaps {
  int64_t gap = 0;        ///< Between innermost runs. A run of a blocked layout is a whole block.
  int64_t batch_gap = 0;  ///< Between entries of the first dimension.
  int64_t offset = 0;     ///< Before the first element.
};

/// Everything about a tensor but its values.
struct TensorSpec {
  TensorSpec() = default;
  /// `tag` is a oneDNN format tag or an alias of one. The default is the plain order.
  TensorSpec(DType type, Shape sizes, std::string_view tag = "x", Gaps gaps = {});
  static TensorSpec strided(DType type, Shape sizes, const Shape& strides, int64_t offset = 0);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t bytes() const { return layout.span() * info(dtype).size; }
  bool has_padded_lanes() const { return layout.span() > 0 && layout.padded_shape() != shape; }

  /// Views of the same memory.
  TensorSpec permuted(const std::vector<int>& order) const;
  TensorSpec with_dimension(int position) const;  ///< Inserts a dimension of size 1.
  TensorSpec broadcast_to(const Shape& sizes) const;

  bool operator==(const TensorSpec&) const = default;

  DType dtype = DType::f32;
  Shape shape;
  Layout layout;
};

/// Throws InvalidInput, naming the operand, unless it has this shape.
void require_shape(std::string_view name, const TensorSpec& spec, const Shape& shape);

}  // namespace kerncheck
