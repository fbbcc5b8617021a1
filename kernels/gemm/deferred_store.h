// Finished 16-bit results wait in registers, and leave a slab at a time while the tensor cores work
// on the next tile. c is plain with stride 1 along its rows, and is not read.
#include "gemm/epilogue.h"
#include "tile/warp_tile.h"

#define HELD_COLUMNS MIN(WARP_COLUMNS, 64)
#define HELD_WORDS (HELD_COLUMNS / 4)  // Of one work-item, in one slab.
#define HELD_SLABS (SUMS / 2 / HELD_WORDS)
#define HELD_PITCH (HELD_COLUMNS + 8)

typedef struct {
  uint words[SUMS / 2];
  int slab;  // The next to leave.
  int entry, row, column;
} Held;

INLINE void hold_results(Held* held, Result result, Tile tile, const float* sums POST_PARAMETERS) {
  const uint warp = item_index() / WARP, lane = item_index() % WARP;
  result.beta = 0;
  UNROLLED
  for (int i = 0; i < SUMS; ++i) {
    const int row = tile.row + band_row(warp, i / BAND_SUMS) + lane / 4 + i / 2 % 2 * 8;
    const int column =
        tile.column + warp_column(warp) + i % BAND_SUMS / 4 * 8 + lane % 4 * 2 + i % 2;
    const uint bits = finish_element(&result, sums[i], 0, min(row, result.m - 1),
                                     min(column, result.n - 1) POST_ARGUMENTS);
    held->words[i / 2] = i % 2 == 0 ? bits : held->words[i / 2] | bits << 16;
  }
  held->slab = 0;
  held->entry = tile.entry;
  held->row = tile.row;
  held->column = tile.column;
}

// The warp's lanes cover the slab in runs of `length`, 8 or 1, whose stores merge.
INLINE void store_rows(global ushort* to, long pitch, local const ushort* slab, int rows,
                       int columns, const int length) {
  const uint lane = item_index() % WARP;
  UNROLLED
  for (int turn = 0; turn < HELD_COLUMNS / 2; ++turn) {
    if (turn >= HELD_COLUMNS / 2 / length) continue;
    const int first = turn * WARP * length, own = lane * length;
    const int row = first / HELD_COLUMNS + own / HELD_COLUMNS;
    const int column = first % HELD_COLUMNS + own % HELD_COLUMNS;
    local const ushort* from = slab + row * HELD_PITCH + column;
    if (row >= rows || column >= columns) continue;
    if (length == 1) {
      to[row * pitch + column] = *from;
    } else {
      *(global Chunk*)(to + row * pitch + column) = *(local const Chunk*)from;
    }
  }
}

INLINE void store_slab(Held* held, global ushort* c, View view, int m, int n, local Slabs* slabs) {
  const uint warp = item_index() / WARP, lane = item_index() % WARP;
  local ushort* slab = (local ushort*)slabs->of_warp[warp];
  UNROLLED
  for (int i = 0; i < HELD_WORDS; ++i) {
    local ushort* to = slab + (lane / 4 + i % 2 * 8) * HELD_PITCH + i / 2 * 8 + lane % 4 * 2;
    *(local uint*)to = held->words[i];
  }
  UNROLLED
  for (int i = HELD_WORDS; i < SUMS / 2; ++i) held->words[i - HELD_WORDS] = held->words[i];
  SYNC_WARP();
  const int in_band = WARP_COLUMNS / HELD_COLUMNS;
  const int top = held->row + band_row(warp, held->slab / in_band);
  const int left = held->column + warp_column(warp) + held->slab % in_band * HELD_COLUMNS;
  const long first = OFFSET3(C, view, held->entry, top, left);
  if (((first | view.stride[1] | n) & 7) == 0) {
    store_rows(c + first, view.stride[1], slab, m - top, n - left, 8);
  } else {
    store_rows(c + first, view.stride[1], slab, m - top, n - left, 1);
  }
  SYNC_WARP();
  ++held->slab;
}
