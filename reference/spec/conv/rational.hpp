#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kerncheck {

/// An exact fraction in lowest terms. Throws InvalidInput where a result passes 64 bits.
class Rational {
 public:
  Rational(int64_t numerator = 0, int64_t denominator = 1);

  int64_t numerator() const { return numerator_; }
  int64_t denominator() const { return denominator_; }  ///< Always positive.
  double to_double() const;

  bool operator==(const Rational&) const = default;

 private:
  int64_t numerator_;
  int64_t denominator_;
};

Rational operator-(const Rational& value);
Rational operator+(const Rational& left, const Rational& right);
Rational operator-(const Rational& left, const Rational& right);
Rational operator*(const Rational& left, const Rational& right);
Rational operator/(const Rational& left, const Rational& right);

using Rationals = std::vector<Rational>;
/// Rows of equal length.
using RationalMatrix = std::vector<Rationals>;

/// Reads "3", "-1/2" or "0.25". Each parser throws InvalidInput.
Rational parse_rational(std::string_view text);
/// Reads numbers that commas or spaces separate: "0, 1, -1/2".
Rationals parse_rationals(std::string_view text);
/// Reads rows that semicolons or line ends separate: "1, 1, 1, 0; 0, 1, -1, 1".
RationalMatrix parse_matrix(std::string_view text);

/// What the parsers read back. It has no spaces, so it fits in a case line.
std::string to_string(const Rational& value);
std::string to_string(const Rationals& values);
std::string to_string(const RationalMatrix& matrix);

}  // namespace kerncheck
