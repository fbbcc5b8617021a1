// The kernel around pool_tile. Each work-item has one tile, or on a CPU, with SWEEP, a row of them:
// SWEEP tiles of one lane at a time, in a loop that the compiler vectorises.
#include "pool/patch.h"

#if !SWEEP

kernel void pool_tiles(KERNEL_PARAMETERS) {
  if (get_global_id(0) >= pool.items) return;
  pool = specialised(pool);
  pool_tile(place_of(pool, get_global_id(0)), 0, false, ALL_ROWS, POOL_ARGUMENTS);
}

#else

// How much of first..end sweeps cover. The last may overlap the one before, unless results are
// read.
INLINE int swept_end(int first, int end) {
  if (end - first < SWEEP) return first;
  return POST_READS_RESULT ? end - (end - first) % SWEEP : end;
}

INLINE void sweep_channels(Place tile, int end, bool is_inner, POOL_PARAMETERS) {
  ROLLED
  for (int first = 0; first < end; first += SWEEP) {
    const long from = min(first, end - SWEEP);
    VECTORISED(SWEEP)
    for (long i = 0; i < SWEEP; ++i) pool_tile(tile, from + i, is_inner, ALL_ROWS, POOL_ARGUMENTS);
  }
}

// A row has `columns` tiles, of which those from `inner_first` to `inner_end` are inner in the
// first `whole_rows` rows. The work-item has `channels` adjacent channels: BLOCK, unless that is 0.
kernel void pool_tiles(KERNEL_PARAMETERS, int columns, int inner_first, int inner_end,
                       int whole_rows, int channels) {
  if (get_global_id(0) >= pool.items) return;
  pool = specialised(pool);
  Place tile = place_of(pool, get_global_id(0));
  if (tile.y >= whole_rows) inner_end = inner_first;
#if SWEEPS_CHANNELS
  if (BLOCK) channels = BLOCK;
  tile.c *= channels;
  const int end = swept_end(0, channels);
  ROLLED
  for (tile.x = 0; tile.x < columns; ++tile.x) {
    if (end == channels && tile.x == inner_first) {
      ROLLED
      for (; tile.x < inner_end; ++tile.x) sweep_channels(tile, end, true, POOL_ARGUMENTS);
      if (tile.x == columns) break;
    }
    sweep_channels(tile, end, false, POOL_ARGUMENTS);
    ROLLED
    for (int lane = end; lane < channels; ++lane)
      pool_tile(tile, lane, false, ALL_ROWS, POOL_ARGUMENTS);
  }
#else
  const int end = swept_end(inner_first, inner_end);
  // One row of results at a time, or the compiler would have to prove that they do not overlap.
  EACH(row, HEIGHT) {
    ROLLED
    for (int first = inner_first; first < end; first += SWEEP) {
      const int from = min(first, end - SWEEP);
      VECTORISED(SWEEP)
      for (int i = 0; i < SWEEP; ++i) {
        const Place inner = {tile.n, tile.c, tile.z, tile.y, from + i};
        pool_tile(inner, 0, true, row, POOL_ARGUMENTS);
      }
    }
  }
  ROLLED
  for (int edge = 0; edge < columns - (end - inner_first); ++edge) {
    tile.x = edge < inner_first ? edge : edge + end - inner_first;
    pool_tile(tile, 0, false, ALL_ROWS, POOL_ARGUMENTS);
  }
#endif
}

#endif
