// For tensors that are both densest along `a`. A work-item copies or converts ROWS packets.
#include "reorder/nest.h"

INLINE void move_tile(const Nest* nest, Cursor first, NEST_PARAMETERS) {
  SrcPacket rows[ROWS];
  read_rows(rows, ROWS, nest, first, src);
  UNROLLED
  for (int b = 0; b < ROWS; ++b) {
    global dst_t* const to = dst + first.dst + b * nest->b.dst;
    DstPacket old, packet;
    if (HAS_SUM) READ_PACKET(DST, old, to);
    UNROLLED
    for (int a = 0; a < SRC_PACK; ++a) {
      SET(DST, packet, a,
          convert_at(within_tile(nest, first, a, b), GET(SRC, rows[b], a),
                     HAS_SUM ? GET(DST, old, a) : 0, NEST_ARGUMENTS));
    }
    WRITE_PACKET(DST, to, packet);
  }
}

TILE_KERNEL(reorder_copy, SRC_PACK, ROWS)
