#include "kerncheck/harness/check/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kerncheck {
namespace {

// By Chebyshev's inequality, at most 1 in 16 errors is past 4 times their root-mean-square.
constexpr double kOutlier = 4;
constexpr double kOutlierRate = 1 / (kOutlier * kOutlier);
// Each test gives a false alarm with a probability below exp(-23), which is 1e-10.
constexpr double kEvidence = 23;

// The Kullback-Leibler divergence between two coins, in the exponent of Chernoff's bound.
double divergence(double seen, double limit) {
  const double tails = seen < 1 ? (1 - seen) * std::log((1 - seen) / (1 - limit)) : 0;
  return seen * std::log(seen / limit) + tails;
}

}  // namespace

void ErrorStatistics::add(double normalised_error) {
  ++count_;
  outliers_ += std::abs(normalised_error) > kOutlier;
  clipped_sum_ += std::clamp(normalised_error, -kOutlier, kOutlier);
  square_sum_ += normalised_error * normalised_error;
}

void ErrorStatistics::merge(const ErrorStatistics& other) {
  count_ += other.count_;
  outliers_ += other.outliers_;
  clipped_sum_ += other.clipped_sum_;
  square_sum_ += other.square_sum_;
}

double ErrorStatistics::root_mean_square() const {
  return count_ == 0 ? 0 : std::sqrt(square_sum_ / static_cast<double>(count_));
}

std::string ErrorStatistics::finding() const {
  if (count_ == 0) return {};
  const auto count = static_cast<double>(count_);
  const double mean = clipped_sum_ / count;
  // The true mean is at most the root-mean-square, 1, and Hoeffding's bound gives the rest.
  if (std::abs(mean) > 1 + kOutlier * std::sqrt(2 * kEvidence / count)) {
    return fmt::format("errors lean {} zero, and are {:.3g} times what rounding explains",
                       mean < 0 ? "towards" : "away from", root_mean_square());
  }
  const double rate = static_cast<double>(outliers_) / count;
  if (rate > kOutlierRate && count * divergence(rate, kOutlierRate) > kEvidence) {
    return fmt::format("errors are {:.3g} times what rounding explains, over {} elements",
                       root_mean_square(), count_);
  }
  return {};
}

}  // namespace kerncheck
