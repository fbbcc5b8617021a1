// The part of one input plane that a tile needs, in registers: PATCH_ROWS rows of PATCH_PACKETS
// packets. It starts PATCH_TOP rows and PATCH_LEFT columns from the tile's own corner, which may be
// negative. The host makes every packet lie wholly inside or wholly outside the plane.
#include "pool/geometry.h"

#define IN_COLUMNS (IN_PACK / LANES)
#define OUT_COLUMNS (OUT_PACK / LANES)

// Rows and columns are counted from the tile's corner.
#define PATCH_AT(X, patch, row, column, lane)                        \
  GET(X, patch[(row)-PATCH_TOP][((column)-PATCH_LEFT) / IN_COLUMNS], \
      ((column)-PATCH_LEFT) % IN_COLUMNS * LANES + (lane))

// A GPU skips the loads outside the plane. A sweep loads from the nearest edge and drops the value,
// since its compiler vectorises no conditional load with a stride.
#if SWEEP
#define READ_OR_FILL(X, packet, plane, view, y, x, height, width, is_inner, filler)     \
  const int near_y = min(max(y, 0), (height)-1),                                        \
            near_x = is_inner ? x : min(max(x, 0), (width)-1);                          \
  READ_PACKET(X, packet, plane + X##_AT(view, 3, near_y) + COLUMN_OF(X, view, near_x)); \
  SET(X, packet, 0, (near_y == y) & (near_x == x) ? GET(X, packet, 0) : filler);
#else
#define READ_OR_FILL(X, packet, plane, view, y, x, height, width, is_inner, filler) \
  UNROLLED                                                                          \
  for (int i = 0; i < X##_PACK; ++i) SET(X, packet, i, filler);                     \
  if ((uint)y < (uint)(height) && (uint)x < (uint)(width)) {                        \
    READ_PACKET(X, packet, plane + X##_AT(view, 3, y) + COLUMN_OF(X, view, x));     \
  }
#endif

// All loads come before the first use, so that they are in flight together.
#define READ_PATCH(X, patch, buffer, view, corner, height, width, is_inner, filler)                \
  EACH(row, PATCH_ROWS) EACH(packet, PATCH_PACKETS) {                                              \
    const int y = (corner).y + PATCH_TOP + row, x = (corner).x + PATCH_LEFT + packet * IN_COLUMNS; \
    READ_OR_FILL(X, patch[row][packet],                                                            \
                 (buffer) + OFFSET3(X, view, (corner).n, (corner).c, (corner).z), view, y, x,      \
                 height, width, is_inner, filler)                                                  \
  }

// pool_tile moves the tile `channel` adjacent channels on. The windows of an inner tile touch no
// edge in w, and it has all its results. Only `chosen_row` of them is written, or ALL_ROWS.
#define ALL_ROWS (-1)
#define TILE_PARAMETERS Place tile, long channel, bool is_inner, int chosen_row, POOL_PARAMETERS
