// What one window adds to the gradient of one of its taps, and how gradients are written.
#include "pool/geometry.h"

// `tap` is the number that the window's index must hold, and `weight` is 1 over its divisor.
INLINE real add_gradient(real sum, in_t bits, int winner, int tap, real weight) {
  const real gradient = DECODE(IN_TYPE, bits);
  if (IS_MAX) return winner == tap ? sum + gradient : sum;
  return sum + gradient * weight;
}

INLINE void store_gradients(const real* sums, Place first, global out_t* out, View out_view) {
  OutPacket packet;
  UNROLLED
  for (int i = 0; i < OUT_PACK; ++i) {
    SET(OUT, packet, i, ENCODE(OUT_TYPE, SATURATES ? SATURATE(OUT_TYPE, sums[i]) : sums[i]));
  }
  WRITE_LANES(OUT, out + ELEMENT_OF(OUT, out_view, first), out_view, packet);
}
