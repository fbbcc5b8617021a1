// Cuts a tile of PATCH_H x PATCH_W from src[n, c, h, w], and transforms it by FORWARD_H and
// FORWARD_W. Tiles start TILE_H and TILE_W apart.
#define CHANNEL_DIM 1
#include "conv/winograd/read_lanes.h"

DEFINE_TRANSFORM(transform_forward, FORWARD_H, FORWARD_W, PATCH_H, PATCH_W, SIZE_W)

// An image's sizes and its leading padding.
typedef struct {
  int height, width, top, left;
} Frame;

INLINE void read_patch(Lanes* patch, const Source* source, const Frame* frame, TilePlace place,
                       int channel, bool packed) {
  const long image = OFFSET1(SRC, source->view, place.image);
  UNROLLED
  for (int i = 0; i < PATCH_H; ++i) {
    const int y = place.row * TILE_H - frame->top + i;
    const bool has_row = (uint)y < frame->height;
    const long line = image + SRC_AT(source->view, 2, has_row ? y : 0);
    UNROLLED
    for (int j = 0; j < PATCH_W; ++j) {
      const int x = place.column * TILE_W - frame->left + j;
      const bool has_column = (uint)x < frame->width;
      // Reading some other element and dropping it is cheaper than a branch.
      const long offset = line + SRC_AT(source->view, 3, has_column ? x : 0);
      const Lanes lanes = read_lanes(source, offset, channel, packed);
      patch[i * PATCH_W + j].all = has_row & has_column ? lanes.all : 0;
    }
  }
}

INLINE void transform_patch(Lanes* transformed, const Source* source, const Frame* frame,
                            TilePlace place, int channel) {
  Lanes patch[PATCH_H * PATCH_W];
  // The test stands outside the loops, so that a GPU can issue all of the loads together.
  if (is_packed(source, channel)) {
    read_patch(patch, source, frame, place, channel, true);
  } else {
    read_patch(patch, source, frame, place, channel, false);
  }
  transform_forward(transformed, patch);
}
