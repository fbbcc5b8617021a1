#include "scoreboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kerncheck::bench {

void Scoreboard::print(const std::string& title) const {
  fmt::print("geometric means of {}\n", title);
  for (const auto& [name, ratios] : ratios_) {
    double logarithms = 0;
    for (const double ratio : ratios) logarithms += std::log(ratio);
    fmt::print("  {:<24}{:6.2f}x  ({:.2f} to {:.2f}, {} cases)\n", name,
               std::exp(logarithms / static_cast<double>(ratios.size())), std::ranges::min(ratios),
               std::ranges::max(ratios), ratios.size());
  }
  fmt::print("\n");
}

}  // namespace kerncheck::bench
