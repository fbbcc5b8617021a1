#include "kerncheck/reference/conv/conv.hpp"

#include <algorithm>
#include <bit>

#include "kerncheck/reference/conv/winograd_bound.hpp"
#include "kerncheck/reference/post_chain.hpp"

namespace kerncheck {
namespace {

// The most values in a decoded block of filters or of patches.
constexpr int64_t kBlockValues = 1 << 20;
// The most estimates that a caller is made to hold, so that channels can share their patches.
constexpr int64_t kLargestGrain = 1 << 22;
constexpr int64_t kPadding = -1;

class ConvReference {
 public:
  ConvReference(const ConvProblem& problem, const Tensors& inputs, const Numerics& numerics)
      : problem_(problem.with_rank(3)),
        compute_(compute_type(problem.operands())),
        math_(compute_, numerics),
        post_(problem.post, problem.dst.shape, inputs, "dst", math_),
        src_(inputs.at("src")),
        weights_(inputs.at("weights")),
        bias_(problem.with_bias ? &inputs.at("bias") : nullptr),
        src_range_(range_of(src_)),
        weights_range_(range_of(weights_)),
        taps_(problem.taps()),
        terms_(problem.ic() / problem.groups * taps_),
        plane_(problem.plane()) {
    if (numerics.winograd) winograd_.emplace(problem, inputs, math_);
  }

  void operator()(int64_t first, std::span<Estimate> out) const {
    const int64_t oc = problem_.oc(), group_size = oc / problem_.groups;
    const auto most_channels = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::clamp<int64_t>(kBlockValues / terms_, 1, 256)));
    std::vector<ConvRegion> regions;
    for (int64_t done = 0; done < std::ssize(out);) {
      const int64_t at = first + done, left = std::ssize(out) - done;
      ConvRegion region{at / plane_ / oc, at / plane_ % oc, 1, at % plane_};
      region.positions = std::min(left, plane_ - region.position);
      if (region.positions == plane_) {
        region.channels =
            std::min({left / plane_, group_size - region.channel % group_size, most_channels});
      }
      region.estimates = out.subspan(done, region.channels * region.positions);
      estimate(regions.emplace_back(region));
      done += std::ssize(region.estimates);
    }
    if (winograd_) winograd_->widen(regions);
    post_.apply(first, out);
  }

 private:
  // [tap, output] of positions in a plane of src.
  std::vector<int64_t> tap_positions(int64_t first, int64_t count) const {
    const Shape &in = problem_.src.shape, &out = problem_.dst.shape;
    const WindowAxis &d = problem_.window[0], &h = problem_.window[1], &w = problem_.window[2];
    const auto along = [](const WindowAxis& axis, int64_t output, int64_t tap) {
      return output * axis.stride + tap * axis.dilation - axis.pad_begin;
    };
    std::vector<int64_t> positions(taps_ * count, kPadding);
    for (int64_t done = 0, run = 0; done < count; done += run) {
      const int64_t line = (first + done) / out[4], column = (first + done) % out[4];
      run = std::min(count - done, out[4] - column);
      for (int64_t row = 0; row < d.kernel * h.kernel; ++row) {
        const int64_t z = along(d, line / out[3], row / h.kernel);
        const int64_t y = along(h, line % out[3], row % h.kernel);
        if (z < 0 || z >= in[2] || y < 0 || y >= in[3]) continue;
        for (int64_t tap = 0; tap < w.kernel; ++tap) {
          for (int64_t i = 0; i < run; ++i) {
            const int64_t x = along(w, column + i, tap);
            if (x < 0 || x >= in[4]) continue;
            positions[(row * w.kernel + tap) * count + done + i] = (z * in[3] + y) * in[4] + x;
          }
        }
      }
    }
    return positions;
  }

  // [channel of the group, tap, output]: the matrix that the filters multiply.
  std::vector<double> patches(const ConvRegion& region, std::span<const int64_t> positions) const {
    const Shape& in = problem_.src.shape;
    const int64_t plane = in[2] * in[3] * in[4], channels = in[1] / problem_.groups;
    const int64_t group = region.channel / (problem_.oc() / problem_.groups);
    int64_t low = plane, high = 0;
    for (const int64_t position : positions) {
      if (position != kPadding) low = std::min(low, position);
      high = std::max(high, position + 1);
    }
    // Decoding a whole stretch is quicker, unless the taps lie far apart.
    const bool is_dense = low < high && high - low <= 16 * std::ssize(positions);
    std::vector<double> values(channels * positions.size()), stretch(is_dense ? high - low : 0);
    auto value = values.begin();
    for (int64_t channel = group * channels; channel < (group + 1) * channels; ++channel) {
      const int64_t start = (region.image * in[1] + channel) * plane;
      if (is_dense) src_.read(start + low, stretch);
      for (const int64_t at : positions) {
        *value++ = at == kPadding ? 0 : is_dense ? stretch[at - low] : src_[start + at];
      }
    }
    return values;
  }

  void estimate(const ConvRegion& region) const {
    std::vector<double> filters(region.channels * terms_);
    weights_.read(region.channel * terms_, filters);
    const int64_t most = std::clamp<int64_t>(kBlockValues / terms_, 1, 240);
    for (int64_t first = 0; first < region.positions; first += most) {
      const int64_t count = std::min(most, region.positions - first);
      const std::vector<int64_t> positions = tap_positions(region.position + first, count);
      const std::vector<double> columns = patches(region, positions);
      const MatrixProduct product =
          multiply_matrices(filters, columns, region.channels, count, terms_, compute_);
      for (int64_t c = 0; c < region.channels; ++c) {
        const double bias = bias_ != nullptr ? (*bias_)[region.channel + c] : 0;
        for (int64_t i = 0; i < count; ++i) {
          Estimate& result = region.estimates[c * region.positions + first + i];
          result = finish(product.values[c * count + i], product.magnitudes[c * count + i], bias);
          if (!std::isnan(result.value)) continue;
          // Kernels differ on whether a non-finite weight meets the padding's zeros.
          long double dot = 0, magnitude = 0;
          for (int64_t k = 0; k < terms_ && !std::isnan(dot); ++k) {
            if (positions[k % taps_ * count + i] == kPadding) continue;
            const auto term =
                static_cast<long double>(filters[c * terms_ + k]) * columns[k * count + i];
            dot += term;
            magnitude += std::abs(term);
          }
          result = finish(static_cast<double>(dot), static_cast<double>(magnitude), bias);
          result.may_be_nan = true;
        }
      }
    }
  }

  Estimate finish(double dot, double magnitude, double bias) const {
    Sum sum = Sum::of_products(dot, magnitude, terms_, src_range_, weights_range_);
    if (bias_ != nullptr) sum.add(bias);
    if (!winograd_) return math_.sum(sum);
    if (!std::isfinite(sum.value)) return Estimate::exactly(sum.value);
    // Only the reference's own error, to which the Winograd bound is added.
    const double steps = static_cast<double>(terms_) * (compute_ == DType::f64 ? 0x1p-11 : 1) + 4;
    const double error = steps * unit_roundoff(DType::f64) * sum.magnitude;
    return {sum.value, sum.value - error, sum.value + error};
  }

  ConvProblem problem_;
  DType compute_;
  Arithmetic math_;
  PostChain post_;
  const Tensor& src_;
  const Tensor& weights_;
  const Tensor* bias_;
  ValueRange src_range_;
  ValueRange weights_range_;
  int64_t taps_;
  int64_t terms_;
  int64_t plane_;
  std::optional<WinogradBound> winograd_;
};

// Several channels of an image, since they share their patches. Failing that, one row.
int64_t grain_of(const ConvProblem& problem) {
  const int64_t plane = problem.plane();
  int64_t channels = std::min<int64_t>(64, kLargestGrain / plane);
  if (channels == 0) return problem.dst.shape.back();
  while (problem.oc() / problem.groups % channels != 0) --channels;
  return channels * plane;
}

}  // namespace

Expected conv_reference(const ConvProblem& problem, const Tensors& inputs,
                        const Numerics& numerics) {
  problem.validate();
  return {.operand = "dst",
          .dtype = problem.dst.dtype,
          .shape = problem.dst.shape,
          .estimate = ConvReference(problem, inputs, numerics),
          .grain = grain_of(problem)};
}

}  // namespace kerncheck
