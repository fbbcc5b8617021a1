#pragma once

#include <string>
#include <string_view>

namespace kerncheck {

/// Text that stays text in XML and HTML, in content and in quoted attributes. What XML cannot hold,
/// such as control characters and broken UTF-8, becomes U+FFFD.
std::string escape_markup(std::string_view text);

}  // namespace kerncheck
