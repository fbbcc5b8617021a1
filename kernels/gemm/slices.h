// Each batch is `slices` products, over `slice_depth` of k each, and c has an entry for each.
#include "tile/tile.h"

typedef struct {
  int k, slices, slice_depth;
} Depth;

INLINE uint batch_of(Tile tile, Depth depth) { return quotient(tile.entry, depth.slices); }

INLINE Tile slice_at(uint index, int m, int n, Depth depth) {
  Tile tile = tile_at(index, m, n, depth.k);
  tile.k_begin = (tile.entry - batch_of(tile, depth) * depth.slices) * depth.slice_depth;
  tile.k_end = tile.k_begin + min(depth.k - tile.k_begin, depth.slice_depth);
  return tile;
}
