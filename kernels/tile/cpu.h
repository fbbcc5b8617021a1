// The loop for a CPU, where a work-group is one work-item. MR x NV vectors of sums fill the
// registers.
#include "tile/cpu_blocks.h"

INLINE void multiply_strips(local TileMemory* memory, int row, int strip, int depth,
                            bool is_first) {
  Vector sums[MR][NV];
#pragma unroll
  for (int i = 0; i < MR * NV; ++i) {
    sums[i / NV][i % NV] = is_first ? 0 : memory->sums[row + i / NV][strip * NV + i % NV];
  }
#pragma unroll 4
  for (int step = 0; step < depth; ++step) {
#pragma unroll
    for (int i = 0; i < MR * NV; ++i) {
      sums[i / NV][i % NV] +=
          memory->a[IN_PANEL(row % PANEL_ROWS + i / NV, step)] * memory->b[strip][step][i % NV];
    }
  }
#pragma unroll
  for (int i = 0; i < MR * NV; ++i) {
    memory->sums[row + i / NV][strip * NV + i % NV] = sums[i / NV][i % NV];
  }
}

INLINE void multiply_tile(const Job* job, Tile tile, local TileMemory* memory POST_PARAMETERS) {
  const int strips = CEIL_DIV(tile.columns, STRIP_COLUMNS);
  const int rows = CEIL_DIV(tile.rows, MR) * MR;
  Cursor a_cursors[PADDED_ROWS + PANEL_ROWS], b_cursors[TN];
  ROLLED
  for (int i = 0; i < rows + PANEL_ROWS; i += A_ALONG_K ? 1 : A_LOAD) {
    a_cursors[i] = cursor_at(job, SIDE_A, tile.row + i);
  }
  ROLLED
  for (int j = 0; j < strips * STRIP_COLUMNS; j += B_ALONG_K ? 1 : B_LOAD) {
    b_cursors[j] = cursor_at(job, SIDE_B, tile.column + j);
  }

  // An empty sum takes one turn too, which leaves zeros.
  int k = tile.k_begin;
  do {
    const int depth = min(TK, tile.k_end - k);
    pack_b(memory, job, b_cursors, strips * STRIP_COLUMNS, k, depth);
    for (int row = 0; row < tile.rows; row += MR) {
      if (row % PANEL_ROWS == 0) {
        pack_a(memory, job, a_cursors + row, min(PANEL_ROWS, rows - row), k, depth);
      }
      for (int strip = 0; strip < strips; ++strip) {
        multiply_strips(memory, row, strip, depth, k == tile.k_begin);
      }
    }
    k += TK;
  } while (k < tile.k_end);

  for (int row = 0; row < tile.rows; ++row) {
    for (int column = 0; column < tile.columns; column += VN) {
      sum sums[VN];
      for (int i = 0; i < VN; ++i) sums[i] = ((local sum*)memory->sums[row])[column + i];
      finish_run(job, tile.row + row, tile.column + column, sums POST_ARGUMENTS);
    }
  }
}
