// What happens to one element. The host defines PLAIN_COPY, SATURATES, ROUNDS_BEFORE_ZERO, and a
// HAS_ flag for each term of the formula.
#include "common/storage.h"

typedef RAW(SRC_TYPE) src_t;
typedef RAW(DST_TYPE) dst_t;

#define FORMULA_PARAMETERS real src_zero, real dst_zero, real sum_scale, real sum_zero
#define FORMULA_ARGUMENTS src_zero, dst_zero, sum_scale, sum_zero

// `old` and the scales are read only where the formula has them.
INLINE dst_t convert(src_t bits, dst_t old, real src_scale, real dst_scale, FORMULA_PARAMETERS) {
#if PLAIN_COPY
  return bits;
#else
  real x = DECODE(SRC_TYPE, bits);
  if (HAS_SRC_ZERO) x -= src_zero;
  if (HAS_SRC_SCALE) x *= src_scale;
  if (HAS_SUM) x += sum_scale * (DECODE(DST_TYPE, old) - sum_zero);
  if (HAS_DST_SCALE) x /= dst_scale;
  if (ROUNDS_BEFORE_ZERO) x = rint(x);
  if (HAS_DST_ZERO) x += dst_zero;
  return ENCODE(DST_TYPE, SATURATES ? SATURATE(DST_TYPE, x) : x);
#endif
}

#define SRC_SCALE_OF(index) (HAS_SRC_SCALE ? LOAD(SRC_SCALE_TYPE, src_scale, index) : 1)
#define DST_SCALE_OF(index) (HAS_DST_SCALE ? LOAD(DST_SCALE_TYPE, dst_scale, index) : 1)
