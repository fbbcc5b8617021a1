#pragma once

#include "kerncheck/reference/arithmetic.hpp"
#include "kerncheck/reference/conv/tile_transform.hpp"
#include "kerncheck/reference/spec/conv/conv_problem.hpp"

namespace kerncheck {

/// Whole rows of some channels of one image of a convolution's result.
struct ConvRegion {
  int64_t image;
  int64_t channel;
  int64_t channels;
  int64_t position;  ///< In the channel's row-major plane.
  int64_t positions;
  std::span<Estimate> estimates;  ///< [channel, position]
};

/// How far the Winograd form in `math`'s numerics can stray from the true convolution.
/// docs/primitives/conv.md derives it.
class WinogradBound {
 public:
  /// Throws InvalidInput if the form does not suit the problem, or does not compute a convolution.
  WinogradBound(const ConvProblem& problem, const Tensors& inputs, const Arithmetic& math);

  /// The regions' estimates hold the true values with the reference's own error.
  void widen(const std::vector<ConvRegion>& regions) const;

 private:
  struct Matrices;
  struct Transformed;
  struct Filters;
  /// Of the values in one tile or in one output channel's filters.
  struct Extent {
    double largest = 0;
    bool is_finite = true;
  };

  WinogradBound(const ConvProblem& problem, const Tensors& inputs, const Arithmetic& math,
                const Matrices& matrices);

  Transformed transform(const TileTransform& matrix, std::vector<double> tiles, DType stored,
                        int64_t owners, int64_t run) const;
  Filters filters_of(const ConvRegion& region) const;
  void widen(const ConvRegion& region, const Filters& filters) const;
  std::vector<double> output_errors(const Filters& filters, const Transformed& tiles) const;
  double exact_quantum() const;
  void widen(Estimate& estimate, double error, const Extent& filter, const Extent& tile,
             double bias) const;

  const Tensor& src_;
  const Tensor& weights_;
  const Tensor* bias_;
  int64_t width_;  // Of the result.
  TileGrid grid_;
  TileTransform input_;
  TileTransform filter_;
  TileTransform output_;
  double roundoff_;         // Of one operation.
  double narrow_roundoff_;  // Of the intermediate type, or 0.
  std::optional<DType> narrow_;
  double underflow_;
  double narrow_underflow_;
  double highest_;
  double input_gain_;
  double filter_gain_;
  double output_headroom_ = 1;
  double later_error_;  // Relative, of all that follows the first two transforms.
  double floor_;        // Absolute, of underflow in the same.
  double quantum_;      // Divides every term, if the first two transforms are exact. Else 0.
};

}  // namespace kerncheck
