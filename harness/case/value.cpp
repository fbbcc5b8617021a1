#include "kerncheck/harness/case/value.hpp"

#include <fmt/core.h>

namespace kerncheck {

std::string to_string(const Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

}  // namespace kerncheck
