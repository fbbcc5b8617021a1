#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kerncheck {

/// A oneDNN format tag such as `acdb`, `aBx16b` or `nChw8c`, resolved for one rank.
struct LayoutTag {
  struct Block {
    int dim;
    int64_t size;
    bool operator==(const Block&) const = default;
  };

  std::vector<int> order;     ///< Dimensions, outermost first.
  std::vector<Block> blocks;  ///< Inner blocks, outermost first.

  bool operator==(const LayoutTag&) const = default;
};

/// Throws InvalidInput if the text is no tag, or is one of another rank.
LayoutTag parse_layout_tag(std::string_view text, int rank);
/// The tag in the letters a to f.
std::string to_string(const LayoutTag& tag);

}  // namespace kerncheck
