// The loop for any GPU. Each of WM x WN work-items keeps a block of sums in registers. A staged
// operand is fetched into registers while the block before it is multiplied from local memory.
#include "tile/staging.h"
#ifdef LOOP_DMMA
#include "tile/dmma.h"
#else
#include "tile/fma.h"
#endif

INLINE void multiply_tile(const Job* job, Tile tile, local TileMemory* memory POST_PARAMETERS) {
  Reader a, b;
  open_reader(&a, job, SIDE_A, tile, item_across(SIDE_A));
  open_reader(&b, job, SIDE_B, tile, item_across(SIDE_B));

  Total sums[A_OWNED][B_OWNED];
  UNROLLED
  for (int i = 0; i < A_OWNED * B_OWNED; ++i) sums[i / B_OWNED][i % B_OWNED] = 0;

  const int last = last_block(tile);
  fetch_block(&a, job, SIDE_A, last);
  fetch_block(&b, job, SIDE_B, last);
  uint buffer = 0;
  for (int k = last, next = tile.k_begin; next < tile.k_end; k = next, next += TK) {
    local sum* a_block = memory->blocks + buffer * (A_BLOCK + B_BLOCK);
    local sum* b_block = a_block + A_BLOCK;
    buffer = (buffer + 1) % BUFFERS;
#if STAGE_A || STAGE_B
    if (BUFFERS == 1) barrier(CLK_LOCAL_MEM_FENCE);
    stage_block(&a, SIDE_A, a_block);
    stage_block(&b, SIDE_B, b_block);
    // Before the barrier, which keeps the compiler from moving these loads below the products.
    if (next < last) {
      fetch_next(&a, job, SIDE_A, next);
      fetch_next(&b, job, SIDE_B, next);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    multiply_blocks(sums, &a, &b, job, a_block, b_block, k);
  }

  UNROLLED
  for (int i = 0; i < A_OWNED; ++i) {
    UNROLLED
    for (int j = 0; j < B_OWNED; j += VN) {
      sum run[VN];
      UNROLLED
      for (int w = 0; w < VN; ++w) run[w] = sums[i][j + w];
      finish_run(job, tile.row + owned_line(SIDE_A, a.item, i),
                 tile.column + owned_line(SIDE_B, b.item, j), run POST_ARGUMENTS);
    }
  }
}
