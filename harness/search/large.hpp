#pragma once

#include "kerncheck/harness/search/case_space.hpp"

namespace kerncheck {

/// A valid case that strains 32-bit offsets, 16-bit counts or the ends of its parameters' ranges,
/// as far as the space's domain lets it. Successive `turn`s take these aims in turn.
Case draw_large_case(const CaseSpace& space, const Case& configuration, Draw& draw, int64_t turn);

}  // namespace kerncheck
