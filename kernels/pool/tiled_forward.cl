// Small windows, whose height and width are compiled in. A work-item has ROWS by COLUMNS outputs,
// and loads each input that they share once.
#include "pool/forward.h"
#include "pool/patch.h"

#define HEIGHT ROWS

INLINE void pool_tile(TILE_PARAMETERS) {
  pool.w.is_inner = is_inner;
  const Place first = {tile.n, tile.c, tile.z, tile.y * ROWS, tile.x * COLUMNS};

  Partial results[ROWS][COLUMNS * LANES];
  EACH(y, ROWS) EACH(i, COLUMNS * LANES) results[y][i] = partial(NEUTRAL, -1);
  const in_t padding = COMPARES_INTEGERS ? (in_t)NEUTRAL : ENCODE(IN_TYPE, NEUTRAL);
  const Range depths = taps_inside(pool.d, first.z);
  ROLLED
  for (int tap_z = depths.first; tap_z < depths.end; ++tap_z) {
    const Place corner = {first.n, first.c, position_of(pool.d, first.z, tap_z), first.y * SH,
                          first.x * SW};
    InPacket patch[PATCH_ROWS][PATCH_PACKETS];
    READ_PATCH(IN, patch, in + channel, in_view, corner, pool.h.size, pool.w.size, is_inner,
               padding)
    EACH(y, ROWS) EACH(tap_y, KH) EACH(x, COLUMNS) {
      UNROLLED
      for (int lane = 0; lane < LANES; ++lane) {
        // Windows that overlap in height have such a line in common, which the compiler finds.
        Partial line;
        EACH(tap_x, KW) {
          const in_t bits = PATCH_AT(IN, patch, position_of(pool.h, y, tap_y),
                                     position_of(pool.w, x, tap_x), lane);
          const Partial next = partial(VALUE_OF(bits), tap_x);
          line = tap_x == 0 ? next : combine(line, next);
        }
        line.tap += window_index(pool, tap_z, tap_y, 0);
        results[y][x * LANES + lane] = combine(results[y][x * LANES + lane], line);
      }
    }
  }

  EACH(y, ROWS) EACH(packet, COLUMNS / OUT_COLUMNS) {
    const Place at = {first.n, first.c, first.z, first.y + y, first.x + packet * OUT_COLUMNS};
    if (is_inner || (at.y < pool.h.windows && at.x < pool.w.windows)) {
      store_results(&results[y][packet * OUT_PACK], at, channel, POOL_ARGUMENTS);
    }
  }
}

#include "pool/tile_kernel.h"
