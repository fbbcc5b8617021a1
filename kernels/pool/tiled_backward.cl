// Small windows, whose height and width are compiled in. A work-item has ROWS by COLUMNS strides'
// worth of the gradient, so the same taps of its patch of windows reach every tile.
#include "pool/backward.h"
#include "pool/patch.h"

#define HEIGHT (ROWS * SH)
#define WIDTH (COLUMNS * SW)

INLINE void pool_tile(TILE_PARAMETERS) {
  pool.w.is_inner = is_inner;
  const Place first = {tile.n, tile.c, tile.z, tile.y * HEIGHT, tile.x * WIDTH};

  real sums[HEIGHT][WIDTH * LANES] = {{0}};
  const Range depths = windows_over(pool.d, first.z);
  ROLLED
  for (int z = HAS_DEPTH ? depths.first : 0; z < (HAS_DEPTH ? depths.end : 1); ++z) {
    const int tap_z = tap_at(pool.d, z, first.z);
    if (tap_z < 0) continue;
    const Place corner = {first.n, first.c, z, tile.y * ROWS, tile.x * COLUMNS};
    InPacket gradients[PATCH_ROWS][PATCH_PACKETS];
    IndexPacket winners[PATCH_ROWS][PATCH_PACKETS];
    READ_PATCH(IN, gradients, in + channel, in_view, corner, pool.h.windows, pool.w.windows,
               is_inner, 0)
#if IS_MAX
    READ_PATCH(INDICES, winners, indices + channel, indices_view, corner, pool.h.windows,
               pool.w.windows, is_inner, 0)
#endif
    EACH(y, HEIGHT) EACH(tap_y, KH) {
      if ((y + PH - tap_y * DH) % SH != 0) continue;
      EACH(x, WIDTH) EACH(tap_x, KW) {
        if ((x + PW - tap_x * DW) % SW != 0) continue;
        const int row = (y + PH - tap_y * DH) / SH, column = (x + PW - tap_x * DW) / SW;
        const int tap = INDEXES_PLANE ? plane_index(pool, first.z, first.y + y, first.x + x)
                                      : window_index(pool, tap_z, tap_y, tap_x);
        const real weight = IS_MAX ? 1 : 1 / divisor_of(pool, z, corner.y + row, corner.x + column);
        UNROLLED
        for (int lane = 0; lane < LANES; ++lane) {
          real* const sum = &sums[y][x * LANES + lane];
          *sum =
              add_gradient(*sum, PATCH_AT(IN, gradients, row, column, lane),
                           IS_MAX ? PATCH_AT(INDICES, winners, row, column, lane) : 0, tap, weight);
        }
      }
    }
  }

  EACH(y, HEIGHT) EACH(packet, WIDTH / OUT_COLUMNS) {
    if (chosen_row != ALL_ROWS && chosen_row != y) continue;
    const Place at = {first.n, first.c, first.z, first.y + y, first.x + packet * OUT_COLUMNS};
    if (is_inner || (at.y < pool.h.size && at.x < pool.w.size)) {
      store_gradients(&sums[y][packet * OUT_PACK], at, out + channel, out_view);
    }
  }
}

#include "pool/tile_kernel.h"
