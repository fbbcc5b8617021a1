// With IN_PARTS, each factor holds three bf16 parts of every f32, one after the other along k and
// the largest first. The sum goes through the six largest products of parts, the smallest first.
#include "tile/side.h"

#define TERMS 6
#define PARTS 3

INLINE int stored_depth(int depth) { return IN_PARTS ? depth / (TERMS / PARTS) : depth; }

// Where a factor holds step k of a sum of `depth` steps.
INLINE int stored_step(Side side, int k, int depth) {
  if (!IN_PARTS || k >= depth) return k;
  const uint length = depth / TERMS, term = k / length;
  const uint part_of_each_term = side == SIDE_A ? 0x001102 : 0x010120;  // From the right.
  return k + ((part_of_each_term >> 4 * term & 3) - term) * length;
}
