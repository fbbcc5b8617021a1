#pragma once

#include "kerncheck/reference/matrix_product.hpp"
#include "kerncheck/reference/spec/conv/rational.hpp"
#include "kerncheck/reference/tensor.hpp"

namespace kerncheck {

/// scale * H x W^T for row-major tiles x, as one Kronecker matrix.
class TileTransform {
 public:
  /// What the rounding analysis needs to know about one element of the result.
  struct Row {
    /// The most that a term goes through when a kernel transforms one axis and then the other.
    int64_t roundings;
    /// A power of two that divides every constant, or 0 if one of them is not a binary fraction.
    double quantum;
    double gain;  ///< The sum of the constants' sizes.
    /// How much larger than the result's magnitude a partial result can be, when a kernel divides
    /// by the common denominator last.
    double headroom;
  };

  TileTransform(const RationalMatrix& h, const RationalMatrix& w, const Rational& scale = 1);

  const std::vector<Row>& rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  double constant(int64_t row, int64_t column) const {
    return numerators_[row * columns_ + column] * factors_[row];
  }
  /// The largest gain times headroom: at least 1, and a limit on what any value is multiplied by.
  double amplification() const;

  /// `tiles` is [columns, count], and the result [rows, count].
  MatrixProduct apply(std::span<const double> tiles, DType compute) const;

 private:
  int64_t columns_;
  std::vector<Row> rows_;
  // Whole numbers, which doubles hold exactly, and a factor for each row.
  std::vector<double> numerators_;
  std::vector<double> factors_;
};

/// Where the tiles of an image lie. Tile (i, j) starts at (i * step_h - top, j * step_w - left).
struct TileGrid {
  int64_t size_h;
  int64_t size_w;
  int64_t step_h;
  int64_t step_w;
  int64_t top;
  int64_t left;
  int64_t across;  ///< Tiles in a row.
};

/// Tiles `first` to `first + count` of one image of src[n, c, (h,) w], with zeros outside the
/// image, as [element, c, tile].
std::vector<double> read_tiles(const Tensor& src, const TileGrid& grid, int64_t image,
                               int64_t first, int64_t count);
/// Consecutive runs of `length` values from the run `first`, as [length, run].
std::vector<double> read_transposed(const Tensor& tensor, int64_t length, int64_t first,
                                    int64_t count);

}  // namespace kerncheck
