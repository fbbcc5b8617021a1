// How taps combine, and how a window's result is written.
#include "common/post_ops.h"
#include "pool/geometry.h"

// A float cannot hold every s32 maximum.
#if COMPARES_INTEGERS
typedef int value_t;
#define VALUE_OF(bits) (bits)
#else
typedef real value_t;
#define VALUE_OF(bits) DECODE(IN_TYPE, bits)
#endif

// The sum or the maximum of some taps. `tap` is the maximum's number in the window, or -1 while
// nothing has been greater than NEUTRAL: 0 for a sum, and else the least value of IN's type.
typedef struct {
  value_t value;
  int tap;
} Partial;

INLINE Partial partial(value_t value, int tap) {
  const Partial result = {value, tap};
  return result;
}

// A NaN is greater than any number, and no greater than another NaN.
INLINE bool is_greater(value_t x, value_t y) { return !(x <= y) && y == y; }

INLINE value_t maximum(value_t x, value_t y) {
#if NVIDIA_SM >= 80 && !REAL_IS_DOUBLE && !COMPARES_INTEGERS
  float result;
  __asm__("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(x), "f"(y));
  return result;
#else
  const value_t greater = y > x ? y : x;
  return y != y ? y : greater;
#endif
}

INLINE Partial combine(Partial earlier, Partial later) {
  if (!IS_MAX) return partial(earlier.value + later.value, 0);
  if (!WITH_INDICES) return partial(maximum(earlier.value, later.value), 0);
  const bool wins = is_greater(later.value, earlier.value);
  return partial(wins ? later.value : earlier.value, wins ? later.tap : earlier.tap);
}

// For taps that are in no particular order.
INLINE Partial merge(Partial one, Partial other) {
  return (uint)one.tap <= (uint)other.tap ? combine(one, other) : combine(other, one);
}

INLINE int stored_index(Pool pool, Place at, int tap) {
  if (tap < 0) {
    tap = window_index(pool, taps_inside(pool.d, at.z).first, taps_inside(pool.h, at.y).first,
                       taps_inside(pool.w, at.x).first);
  }
  if (!INDEXES_PLANE) return tap;
  const uint row = (uint)tap / pool.w.taps;
  return plane_index(pool, position_of(pool.d, at.z, row / pool.h.taps),
                     position_of(pool.h, at.y, row % pool.h.taps),
                     position_of(pool.w, at.x, (uint)tap % pool.w.taps));
}

INLINE out_t stored_value(Pool pool, Place at, value_t value, out_t old POST_PARAMETERS) {
  if (COMPARES_INTEGERS && STORES_INTEGERS_AS_THEY_ARE) return value;
  real x = IS_MAX ? value : value / divisor_of(pool, at.z, at.y, at.x);
  // Padded lanes are zeroed afterwards, and must not read past a post-op's operand meanwhile.
  x = apply_post_ops(x, DECODE(OUT_TYPE, old), at.n, min(at.c, pool.channels - 1), at.z, at.y,
                     at.x POST_ARGUMENTS);
  return ENCODE(OUT_TYPE, SATURATES ? SATURATE(OUT_TYPE, x) : x);
}

// Writes one packet from `channel` adjacent channels past `first`: LANES channels, or else columns.
INLINE void store_results(const Partial* results, Place first, long channel, POOL_PARAMETERS) {
  out += ELEMENT_OF(OUT, out_view, first) + channel;
  OutPacket old, packet;
  IndexPacket winners;
  if (POST_READS_RESULT) READ_LANES(OUT, old, out, out_view);
  UNROLLED
  for (int i = 0; i < OUT_PACK; ++i) {
    Place at = first;
    at.c += channel + i % LANES;
    at.x += i / LANES;
    const out_t bits = stored_value(pool, at, results[i].value,
                                    POST_READS_RESULT ? GET(OUT, old, i) : 0 POST_ARGUMENTS);
    SET(OUT, packet, i, bits);
    if (WITH_INDICES) SET(INDICES, winners, i, stored_index(pool, at, results[i].tap));
  }
  WRITE_LANES(OUT, out, out_view, packet);
  if (WITH_INDICES)
    WRITE_LANES(INDICES, indices + ELEMENT_OF(INDICES, indices_view, first) + channel, indices_view,
                winners);
}
