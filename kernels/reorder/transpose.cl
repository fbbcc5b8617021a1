// A work-group turns a tile of TILE_A by TILE_B in local memory. Both sides are coalesced at any
// alignment, and a narrow tile suits a small innermost size. The first two bounds are a's and b's;
// the others change within a tile only if RAGGED.
#include "reorder/nest.h"

#define TURNS (TILE_A * TILE_B / GROUP)
// Rows are padded so that the elements a warp reads down the columns lie in different banks.
#define WORD_ELEMENTS (sizeof(src_t) < 4 ? 4 / sizeof(src_t) : 1)
#define PITCH (TILE_A + (TILE_B < 32 ? 32 / TILE_B : 1) * WORD_ELEMENTS)

// The fast and the slow coordinate of a work-item's element in one turn, written so that the
// compiler sees a constant step from turn to turn.
#define FAST(size) (item % (size) + turn * GROUP % (size))
#define SLOW(size) (item / (size) + turn * GROUP / (size))

// A CPU takes turns one by one, so it skips those outside the tensor early.
#define SKIP_OUTSIDE(size, fast_left, slow_left) \
  if (ON_CPU && SLOW(size) >= slow_left) break;  \
  if (ON_CPU && FAST(size) >= fast_left) continue

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void reorder_transpose(
    KERNEL_PARAMETERS) {
  local src_t tile[TILE_B * PITCH];
  const uint item = get_local_id(0) % GROUP;
  const Cursor first = first_of_tile(&nest, get_group_id(0));
  const bool exists = is_below(first, nest.padded);
  const uint left_a = exists ? nest.padded[0] - first.bounded[0] : 0;
  const uint left_b = nest.padded[1] - first.bounded[1];

  src_t held[TURNS];
  const Cursor from = within_tile(&nest, first, item % TILE_A, item / TILE_A);
  UNROLLED
  for (int turn = 0; turn < TURNS; ++turn) {
    SKIP_OUTSIDE(TILE_A, left_a, left_b);
    const Cursor at = within_tile(&nest, from, turn * GROUP % TILE_A, turn * GROUP / TILE_A);
    const bool is_element =
        RAGGED ? is_below(at, nest.size) : FAST(TILE_A) < left_a && SLOW(TILE_A) < left_b;
    held[turn] = is_element ? src[at.src] : 0;
  }
  UNROLLED
  for (int turn = 0; turn < TURNS; ++turn) {
    SKIP_OUTSIDE(TILE_A, left_a, left_b);
    tile[SLOW(TILE_A) * PITCH + FAST(TILE_A)] = held[turn];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const Cursor to = within_tile(&nest, first, item / TILE_B, item % TILE_B);
  UNROLLED
  for (int turn = 0; turn < TURNS; ++turn) {
    SKIP_OUTSIDE(TILE_B, left_b, left_a);
    const Cursor at = within_tile(&nest, to, turn * GROUP / TILE_B, turn * GROUP % TILE_B);
    const src_t bits = tile[FAST(TILE_B) * PITCH + SLOW(TILE_B)];
    if (RAGGED ? is_below(at, nest.padded) : SLOW(TILE_B) < left_a && FAST(TILE_B) < left_b) {
      dst[at.dst] = !RAGGED || is_below(at, nest.size)
                        ? convert_at(at, bits, HAS_SUM ? dst[at.dst] : 0, NEST_ARGUMENTS)
                        : 0;
    }
  }
}
