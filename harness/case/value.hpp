#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace kerncheck {

/// The value of a parameter or a knob. A flag is the integer 0 or 1.
using Value = std::variant<int64_t, double, std::string>;

/// Reals are printed with the fewest digits that read back as the same double.
std::string to_string(const Value& value);

}  // namespace kerncheck
