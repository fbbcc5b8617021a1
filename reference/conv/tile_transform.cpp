#include "kerncheck/reference/conv/tile_transform.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kerncheck {
namespace {

// One pass over a tile: whole numbers over a common denominator.
struct Line {
  std::vector<double> numerators;
  double denominator = 1;
  TileTransform::Row facts{};
};

Line line_of(const Rationals& constants) {
  Rational common = 1;
  for (const Rational& constant : constants) common = common * (constant * common).denominator();
  Line line{.denominator = common.to_double()};
  int64_t terms = 0;
  for (const Rational& constant : constants) {
    line.numerators.push_back((constant * common).to_double());
    line.facts.gain += std::abs(constant.to_double());
    terms += constant != 0;
  }
  const bool is_binary = std::has_single_bit(static_cast<uint64_t>(common.numerator()));
  const bool is_copy = terms == 1 && line.facts.gain == 1;
  // The additions, a product and its constant. A division may cost 2.5 ulp, which is 5 roundings.
  line.facts.roundings = is_copy ? 0 : terms + (is_binary ? 1 : 5);
  line.facts.quantum = is_binary ? 1 / line.denominator : 0;
  line.facts.headroom = line.denominator;
  return line;
}

}  // namespace

TileTransform::TileTransform(const RationalMatrix& h, const RationalMatrix& w,
                             const Rational& scale)
    : columns_(std::ssize(h.front()) * std::ssize(w.front())) {
  const Line outer = line_of({scale});
  std::vector<Line> lines_w(w.size());
  std::ranges::transform(w, lines_w.begin(), line_of);
  for (const Rationals& row_h : h) {
    const Line down = line_of(row_h);
    for (const Line& across : lines_w) {
      for (const double left : down.numerators) {
        for (const double right : across.numerators) numerators_.push_back(left * right);
      }
      const Row &a = down.facts, &b = across.facts, &c = outer.facts;
      rows_.push_back({a.roundings + b.roundings + c.roundings, a.quantum * b.quantum * c.quantum,
                       a.gain * b.gain * c.gain, a.headroom * b.headroom * c.headroom});
      factors_.push_back(outer.numerators[0] / rows_.back().headroom);
    }
  }
}

double TileTransform::amplification() const {
  double largest = 1;
  for (const Row& row : rows_) largest = std::max(largest, row.gain * row.headroom);
  return largest;
}

MatrixProduct TileTransform::apply(std::span<const double> tiles, DType compute) const {
  const int64_t count = std::ssize(tiles) / columns_;
  MatrixProduct result =
      multiply_matrices(numerators_, tiles, std::ssize(rows_), count, columns_, compute);
  for (int64_t row = 0; row < std::ssize(rows_); ++row) {
    const double factor = factors_[row];
    if (factor == 1) continue;
    for (int64_t i = row * count; i < (row + 1) * count; ++i) {
      result.values[i] *= factor;
      result.magnitudes[i] *= std::abs(factor);
    }
  }
  return result;
}

std::vector<double> read_tiles(const Tensor& src, const TileGrid& grid, int64_t image,
                               int64_t first, int64_t count) {
  const Shape& shape = src.shape();
  const int64_t channels = shape[1], height = shape.size() == 4 ? shape[2] : 1,
                width = shape.back();
  std::vector<double> tiles(grid.size_h * grid.size_w * channels * count), line;
  for (int64_t done = 0, run = 0; done < count; done += run) {
    const int64_t row = (first + done) / grid.across, column = (first + done) % grid.across;
    run = std::min(count - done, grid.across - column);
    // One padded line of the image, under a run of tiles that lie side by side.
    line.assign((run - 1) * grid.step_w + grid.size_w, 0);
    const int64_t start = column * grid.step_w - grid.left;
    const int64_t from = std::max<int64_t>(start, 0),
                  to = std::min(start + std::ssize(line), width);
    for (int64_t i = 0; i < grid.size_h && from < to; ++i) {
      const int64_t y = row * grid.step_h - grid.top + i;
      if (y < 0 || y >= height) continue;
      for (int64_t channel = 0; channel < channels; ++channel) {
        src.read(((image * channels + channel) * height + y) * width + from,
                 std::span(line).subspan(from - start, to - from));
        for (int64_t j = 0; j < grid.size_w; ++j) {
          double* out = &tiles[((i * grid.size_w + j) * channels + channel) * count + done];
          for (int64_t tile = 0; tile < run; ++tile) out[tile] = line[tile * grid.step_w + j];
        }
      }
    }
  }
  return tiles;
}

std::vector<double> read_transposed(const Tensor& tensor, int64_t length, int64_t first,
                                    int64_t count) {
  std::vector<double> runs(length * count), transposed(length * count);
  tensor.read(first * length, runs);
  for (int64_t run = 0; run < count; ++run) {
    for (int64_t i = 0; i < length; ++i) transposed[i * count + run] = runs[run * length + i];
  }
  return transposed;
}

}  // namespace kerncheck
