// Reduces a window of any size, whole or in interleaved shares.
#include "pool/forward.h"

// Takes every `step_y`th row and every `step_x`th column of the taps inside the tensor.
INLINE void reduce_window(Partial* results, Place at, int skip_y, int step_y, int skip_x,
                          int step_x, global const in_t* in, View in_view, Pool pool) {
  const Range depths = taps_inside(pool.d, at.z), rows = taps_inside(pool.h, at.y),
              columns = taps_inside(pool.w, at.x);
  UNROLLED
  for (int lane = 0; lane < LANES; ++lane) results[lane] = partial(NEUTRAL, -1);
  ROLLED
  for (int z = depths.first; z < depths.end; ++z) {
    ROLLED
    for (int y = rows.first + skip_y; y < rows.end; y += step_y) {
      global const in_t* row =
          in + ROW_OF(IN, in_view, at, position_of(pool.d, at.z, z), position_of(pool.h, at.y, y));
#if ON_CPU
      ROLLED
#else
#pragma unroll 4
#endif
      for (int x = columns.first + skip_x; x < columns.end; x += step_x) {
        InPacket packet;
        READ_LANES(IN, packet, row + COLUMN_OF(IN, in_view, position_of(pool.w, at.x, x)), in_view);
        UNROLLED
        for (int lane = 0; lane < LANES; ++lane) {
          results[lane] = combine(
              results[lane], partial(VALUE_OF(GET(IN, packet, lane)), window_index(pool, z, y, x)));
        }
      }
    }
  }
}
