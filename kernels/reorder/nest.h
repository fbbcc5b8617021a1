// A reorder as a nest of loops with constant steps (gpu/reorder/loop_nest.hpp). The outer loops
// number the tiles, and a tile spans two further axes, `a` and `b`.
#include "common/divider.h"
#include "common/word_packet.h"
#include "reorder/convert.h"

#define MAX_LOOPS 10
#define BOUNDS 4

// A place in every tensor at once, or the step from one place to the next.
typedef struct {
  long src, dst, src_scale, dst_scale;
  int bounded[BOUNDS];  // Coordinates that the loops can carry too far.
} Cursor;

typedef struct {
  Cursor origin, a, b;
  Cursor step[MAX_LOOPS];
  Divider count[MAX_LOOPS];
  int size[BOUNDS];    // From here on, a coordinate is in dst's padded lanes,
  int padded[BOUNDS];  // and from here on, outside it.
  long tiles;
  long loops;
} Nest;

#define NEST_PARAMETERS_WITH(qualifier)                                               \
  global const src_t *qualifier src, global dst_t *qualifier dst,                     \
      global const void *qualifier src_scale, global const void *qualifier dst_scale, \
      FORMULA_PARAMETERS
#define KERNEL_PARAMETERS Nest nest, NEST_PARAMETERS_WITH(restrict)
#define NEST_PARAMETERS NEST_PARAMETERS_WITH()
#define NEST_ARGUMENTS src, dst, src_scale, dst_scale, FORMULA_ARGUMENTS

typedef WORD_PACKET(SRC) SrcPacket;
typedef WORD_PACKET(DST) DstPacket;

INLINE Cursor advance(Cursor at, Cursor step, uint times) {
  at.src += step.src * times;
  at.dst += step.dst * times;
  at.src_scale += step.src_scale * times;
  at.dst_scale += step.dst_scale * times;
  UNROLLED
  for (int i = 0; i < BOUNDS; ++i) at.bounded[i] += step.bounded[i] * times;
  return at;
}

INLINE Cursor first_of_tile(const Nest* nest, item_t tile) {
  Cursor at = nest->origin;
  UNROLLED
  for (int i = 0; i < MAX_LOOPS; ++i) {
    if (i >= nest->loops) break;
    at = advance(at, nest->step[i], take_digit(&tile, nest->count[i]));
  }
  return at;
}

INLINE Cursor within_tile(const Nest* nest, Cursor first, int a, int b) {
  Cursor along_a = nest->a, along_b = nest->b;
  // Saying which steps are zero lets the compiler load a scale, or invert it, once for many uses.
  if (!SRC_SCALE_VARIES_IN_A) along_a.src_scale = 0;
  if (!SRC_SCALE_VARIES_IN_B) along_b.src_scale = 0;
  if (!DST_SCALE_VARIES_IN_A) along_a.dst_scale = 0;
  if (!DST_SCALE_VARIES_IN_B) along_b.dst_scale = 0;
  return advance(advance(first, along_a, a), along_b, b);
}

INLINE bool is_below(Cursor at, const int* ends) {
  bool below = true;
  UNROLLED
  for (int i = 0; i < BOUNDS; ++i) below &= at.bounded[i] < ends[i];
  return below;
}

INLINE dst_t convert_at(Cursor at, src_t bits, dst_t old, NEST_PARAMETERS) {
  return convert(bits, old, SRC_SCALE_OF(at.src_scale), DST_SCALE_OF(at.dst_scale),
                 FORMULA_ARGUMENTS);
}

// Moves a tile that has padded lanes or overhangs, element by element, and says whether it did.
INLINE bool moved_as_edge(const Nest* nest, Cursor first, int size_a, int size_b, NEST_PARAMETERS) {
  if (is_below(within_tile(nest, first, size_a - 1, size_b - 1), nest->size)) return false;
  ROLLED
  for (int b = 0; b < size_b; ++b) {
    Cursor at = within_tile(nest, first, 0, b);
    ROLLED
    for (int a = 0; a < size_a && is_below(at, nest->padded); ++a, at = advance(at, nest->a, 1)) {
      dst[at.dst] = is_below(at, nest->size)
                        ? convert_at(at, src[at.src], HAS_SUM ? dst[at.dst] : 0, NEST_ARGUMENTS)
                        : 0;
    }
  }
  return true;
}

// All loads come before the first use, so that they are in flight together.
INLINE void read_rows(SrcPacket* rows, int count, const Nest* nest, Cursor first,
                      global const src_t* src) {
  UNROLLED
  for (int b = 0; b < count; ++b) READ_PACKET(SRC, rows[b], src + first.src + b * nest->b.src);
}

// Defines the kernel around a function `move_tile`. A work-item has TILES_PER_ITEM tiles in a row,
// and within one pass of the innermost loop it steps from each to the next.
#define TILE_KERNEL(name, size_a, size_b)                                                \
  kernel void name(KERNEL_PARAMETERS) {                                                  \
    item_t tile = (item_t)get_global_id(0) * TILES_PER_ITEM;                             \
    if (tile >= nest.tiles) return;                                                      \
    const item_t end =                                                                   \
        TILES_PER_ITEM == 1 ? tile + 1 : min(tile + TILES_PER_ITEM, (item_t)nest.tiles); \
    do {                                                                                 \
      item_t rest = tile;                                                                \
      const item_t pass_end =                                                            \
          min(end, tile + nest.count[0].divisor - take_digit(&rest, nest.count[0]));     \
      Cursor first = first_of_tile(&nest, tile);                                         \
      do {                                                                               \
        if (!moved_as_edge(&nest, first, size_a, size_b, NEST_ARGUMENTS))                \
          move_tile(&nest, first, NEST_ARGUMENTS);                                       \
        first = advance(first, nest.step[0], 1);                                         \
      } while (TILES_PER_ITEM > 1 && ++tile < pass_end);                                 \
    } while (TILES_PER_ITEM > 1 && tile < end);                                          \
  }
