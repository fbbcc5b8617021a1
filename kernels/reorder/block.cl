// For src densest along `a` and dst along `b`, as between plain and blocked layouts. A work-item
// reads a block in packets along one axis, and writes it from registers in packets along the other.
#include "common/shuffle.h"
#include "reorder/nest.h"

#if SHUFFLES && HAS_SHUFFLES
typedef PASTE(SCALAR_TYPE, SRC_PACK) __attribute__((aligned(1), may_alias)) Unaligned;

INLINE void read_block(SrcPacket* columns, const Nest* nest, Cursor first,
                       global const src_t* src) {
  PASTE(SCALAR_TYPE, SRC_PACK) rows[SRC_PACK];
  EACH(i, SRC_PACK) rows[i] = *(global const Unaligned*)(src + first.src + i * nest->b.src);
  TRANSPOSE(rows, SRC_PACK)
  EACH(i, SRC_PACK) * (Unaligned*)columns[i].units = rows[i];
}
#define ELEMENT(a, b) GET(SRC, rows[a], b)
#else
#define read_block(rows, nest, first, src) read_rows(rows, DST_PACK, nest, first, src)
#define ELEMENT(a, b) GET(SRC, rows[b], a)
#endif

// A block touches more streams than a CPU's prefetcher follows.
INLINE void expect_later_block(const Nest* nest, Cursor first, NEST_PARAMETERS) {
  const Cursor later = advance(first, nest->step[0], 8);
  for (int b = 0; b < DST_PACK; ++b) EXPECT_ACCESS(src + later.src + b * nest->b.src);
  for (int a = 0; a < SRC_PACK; ++a) EXPECT_ACCESS(dst + later.dst + a * nest->a.dst);
}

INLINE void move_tile(const Nest* nest, Cursor first, NEST_PARAMETERS) {
  if (ON_CPU) expect_later_block(nest, first, NEST_ARGUMENTS);
  SrcPacket rows[DST_PACK];
  read_block(rows, nest, first, src);
  UNROLLED
  for (int a = 0; a < SRC_PACK; ++a) {
    global dst_t* const to = dst + first.dst + a * nest->a.dst;
    DstPacket old, column;
    if (HAS_SUM) READ_PACKET(DST, old, to);
    UNROLLED
    for (int b = 0; b < DST_PACK; ++b) {
      SET(DST, column, b,
          convert_at(within_tile(nest, first, a, b), ELEMENT(a, b), HAS_SUM ? GET(DST, old, b) : 0,
                     NEST_ARGUMENTS));
    }
    WRITE_PACKET(DST, to, column);
  }
}

TILE_KERNEL(reorder_block, SRC_PACK, DST_PACK)
