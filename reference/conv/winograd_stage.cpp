#include <algorithm>
#include <utility>

#include "kerncheck/reference/conv/conv.hpp"
#include "kerncheck/reference/conv/tile_transform.hpp"
#include "kerncheck/reference/post_chain.hpp"

namespace kerncheck {
namespace {

// Tiles, of single channels, that are transformed at a time.
constexpr int64_t kBlock = 1 << 12;

class StageReference {
 public:
  StageReference(const WinogradStageProblem& problem, const Tensors& inputs,
                 const Numerics& numerics)
      : problem_(problem),
        compute_(compute_type(problem.operands())),
        math_(compute_, numerics),
        post_(problem.post, problem.dst.shape, inputs, "dst", math_),
        src_(inputs.at(problem.source_name())),
        bias_(problem.with_bias ? &inputs.at("bias") : nullptr),
        range_(range_of(src_)),
        transform_(problem.matrix_h(), problem.matrix_w(), problem.scale),
        amplification_(transform_.amplification()) {}

  // The estimates of one image, or of all filters.
  int64_t grain() const {
    const Shape& shape = problem_.dst.shape;
    const int skipped = problem_.stage == WinogradStage::filter ? 0 : 1;
    return std::max<int64_t>(1, element_count({shape.begin() + skipped, shape.end()}));
  }

  void operator()(int64_t first, std::span<Estimate> out) const {
    for (int64_t done = 0, size = grain(); done < std::ssize(out); done += size) {
      const int64_t image = (first + done) / size;
      switch (problem_.stage) {
        case WinogradStage::input: estimate_input(image, out.subspan(done)); break;
        case WinogradStage::filter: estimate_filters(out); break;
        case WinogradStage::output: estimate_output(image, out.subspan(done)); break;
      }
    }
    post_.apply(first, out);
  }

 private:
  void estimate_input(int64_t image, std::span<Estimate> out) const {
    const Window& window = problem_.window;
    const int64_t step_h = problem_.form.h.tile, step_w = problem_.form.w.tile;
    const TileGrid grid{step_h + window[0].kernel - 1,
                        step_w + window[1].kernel - 1,
                        step_h,
                        step_w,
                        window[0].pad_begin,
                        window[1].pad_begin,
                        problem_.tiles()[1]};
    const int64_t tiles = problem_.dst.shape[2], channels = problem_.dst.shape[3];
    const int64_t most = ceil_div(kBlock, std::max<int64_t>(channels, 1));
    for (int64_t first = 0; first < tiles; first += most) {
      const int64_t count = std::min(most, tiles - first);
      estimate(read_tiles(src_, grid, image, first, count), [&](int64_t e, int64_t i) {
        return std::pair(&out[(e * tiles + first + i % count) * channels + i / count], 0.0);
      });
    }
  }

  void estimate_filters(std::span<Estimate> out) const {
    const int64_t ic = problem_.dst.shape[1], oc = problem_.dst.shape[2];
    for (int64_t first = 0; first < oc * ic; first += kBlock) {
      const int64_t count = std::min(kBlock, oc * ic - first);
      estimate(read_transposed(src_, transform_.columns(), first, count),
               [&](int64_t e, int64_t i) {
                 return std::pair(&out[(e * ic + (first + i) % ic) * oc + (first + i) / ic], 0.0);
               });
    }
  }

  void estimate_output(int64_t image, std::span<Estimate> out) const {
    const int64_t channels = problem_.dst.shape[1], height = problem_.dst.shape[2];
    const int64_t width = problem_.dst.shape[3], across = problem_.tiles()[1];
    const int64_t step_h = problem_.form.h.tile, step_w = problem_.form.w.tile;
    const int64_t elements = transform_.columns(), total = src_.shape()[2] * channels;
    Estimate overhang;
    for (int64_t first = 0; first < total; first += kBlock) {
      const int64_t count = std::min(kBlock, total - first);
      std::vector<double> tiles(elements * count);
      for (int64_t e = 0; e < elements; ++e) {
        src_.read((image * elements + e) * total + first,
                  std::span(tiles).subspan(e * count, count));
      }
      estimate(std::move(tiles), [&](int64_t e, int64_t i) {
        const int64_t tile = (first + i) / channels, channel = (first + i) % channels;
        const int64_t y = tile / across * step_h + e / step_w,
                      x = tile % across * step_w + e % step_w;
        return std::pair(
            y < height && x < width ? &out[(channel * height + y) * width + x] : &overhang,
            bias_ != nullptr ? (*bias_)[channel] : 0.0);
      });
    }
  }

  // `place(element, tile)` gives the result's estimate, and its bias.
  template <class Place>
  void estimate(std::vector<double> tiles, const Place& place) const {
    const int64_t count = std::ssize(tiles) / transform_.columns();
    // Non-finite values are summed apart, since a zero constant may or may not be multiplied.
    std::vector<std::vector<std::pair<int64_t, double>>> strays(count);
    for (int64_t at = 0; at < std::ssize(tiles); ++at) {
      if (std::isfinite(tiles[at])) continue;
      strays[at % count].emplace_back(at / count, std::exchange(tiles[at], 0));
    }
    const MatrixProduct product = transform_.apply(tiles, compute_);
    for (int64_t e = 0; e < std::ssize(transform_.rows()); ++e) {
      const TileTransform::Row& row = transform_.rows()[e];
      for (int64_t i = 0; i < count; ++i) {
        const auto [result, bias] = place(e, i);
        const double magnitude = product.magnitudes[e * count + i];
        Sum sum{.value = product.values[e * count + i],
                .magnitude = magnitude,
                .quantum = row.quantum == 0 ? 0 : range_.quantum * row.quantum,
                .largest_term = range_.largest * amplification_,
                .roundings = row.roundings + 1,  // The operand may be converted first.
                .gain = amplification_,
                .peak = magnitude * row.headroom};
        if (!std::isfinite(magnitude))
          sum.value = 0;  // A double has overflowed: so may the kernel.
        for (const auto& [column, value] : strays[i]) {
          const double constant = transform_.constant(e, column);
          if (constant != 0) sum.value += constant * value;
        }
        if (bias_ != nullptr) sum.add(bias);
        *result = math_.sum(sum);
        result->may_be_nan |= !strays[i].empty();
        // Constants are rounded the same way in every tile, so errors are not independent.
        result->sigma = Estimate{}.sigma;
      }
    }
  }

  WinogradStageProblem problem_;
  DType compute_;
  Arithmetic math_;
  PostChain post_;
  const Tensor& src_;
  const Tensor* bias_;
  ValueRange range_;
  TileTransform transform_;
  double amplification_;
};

}  // namespace

Expected winograd_stage_reference(const WinogradStageProblem& problem, const Tensors& inputs,
                                  const Numerics& numerics) {
  problem.validate();
  const StageReference reference(problem, inputs, numerics);
  return {.operand = "dst",
          .dtype = problem.dst.dtype,
          .shape = problem.dst.shape,
          .estimate = reference,
          .grain = reference.grain()};
}

}  // namespace kerncheck
