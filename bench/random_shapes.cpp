#include "random_shapes.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

namespace kerncheck::bench {

Names random_gemm_lines(int count, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto size = [&](uint64_t low, uint64_t high, uint64_t multiple) {
    return (low + random() % (high - low + 1)) / multiple * multiple;
  };
  const auto layout = [&] { return random() % 2 == 0 ? "row" : "col"; };
  Names lines;
  for (int i = 0; i < count; ++i) {
    // Braces, because they fix the order of the draws.
    using Sizes = std::array<uint64_t, 4>;
    const Sizes small{1, size(64, 512, 8), size(64, 512, 8), size(64, 512, 8)};
    const Sizes skinny{1, size(1, 48, 1), size(1024, 6144, 64), size(1024, 6144, 64)};
    const Sizes batched{size(8, 128, 1), size(32, 256, 8), size(32, 256, 8), size(32, 256, 8)};
    const Sizes ragged{1, size(500, 2500, 1), size(500, 2500, 1), size(500, 2500, 1)};
    const auto [batch, m, n, k] = std::array{small, skinny, batched, ragged}[i % 4];
    const std::array layouts{layout(), layout()};
    lines.push_back(fmt::format("gemm batch={} m={} n={} k={} a.layout={} b.layout={}", batch, m, n,
                                k, layouts[0], layouts[1]));
  }
  return lines;
}

}  // namespace kerncheck::bench
