#pragma once

#include <cstdint>
#include <string>

namespace kerncheck {

/// Errors across the elements of one output, each divided by its limit on the root-mean-square.
/// docs/tolerances.md derives the two tests.
class ErrorStatistics {
 public:
  /// `error` is positive away from zero.
  void add(double normalised_error);
  void merge(const ErrorStatistics& other);

  /// What the errors show that rounding cannot explain, or nothing.
  std::string finding() const;
  double root_mean_square() const;

 private:
  int64_t count_ = 0;
  int64_t outliers_ = 0;
  double clipped_sum_ = 0;
  double square_sum_ = 0;
};

}  // namespace kerncheck
