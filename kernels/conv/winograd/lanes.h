// What the Winograd kernels share. A work-item transforms CHANNELS channels of a tile at once, one
// in each lane of a vector. A transformed tile has SIZE_H x SIZE_W elements.
#include "common/storage.h"
#include "common/view.h"
#include "conv/basics.h"

#define ELEMENTS (SIZE_H * SIZE_W)

typedef real real1;
typedef PASTE(REAL, 2) real2;
typedef PASTE(REAL, 4) real4;
typedef PASTE(REAL, 8) real8;
typedef PASTE(REAL, 16) real16;
#define VECTOR(length) PASTE(real, length)

typedef union {
  VECTOR(CHANNELS) all;
  real lane[CHANNELS];
} Lanes;

// out = H in W^T. The host writes each matrix as statements that set `Y(i)` from the `X(j)` whose
// constants are not zero.
#define X(j) from[(j)*step].all
#define Y(i) to[(i)*step].all
#define DEFINE_TRANSFORM(name, matrix_h, matrix_w, in_h, in_w, out_w) \
  INLINE void name(Lanes* out, const Lanes* in) {                     \
    Lanes across[in_h * out_w];                                       \
    UNROLLED                                                          \
    for (int row = 0, step = 1; row < in_h; ++row) {                  \
      const Lanes* from = in + row * in_w;                            \
      Lanes* to = across + row * out_w;                               \
      matrix_w                                                        \
    }                                                                 \
    UNROLLED                                                          \
    for (int column = 0, step = out_w; column < out_w; ++column) {    \
      const Lanes* from = across + column;                            \
      Lanes* to = out + column;                                       \
      matrix_h                                                        \
    }                                                                 \
  }

// The tiles that a launch works on: `count` from `first`, in row-major order over all images.
typedef struct {
  Divider across, per_image;
  int first, count;
  int height, width;  // Of the convolution's result.
} Tiles;

typedef struct {
  int image, index, row, column;
} TilePlace;

INLINE TilePlace place_of_tile(const Tiles* tiles, uint number) {
  uint image = tiles->first + number;
  const uint index = take_digit(&image, tiles->per_image);
  uint row = index;
  const uint column = take_digit(&row, tiles->across);
  const TilePlace place = {image, index, row, column};
  return place;
}

// Spreads work-items over tiles and over sets of channels, whichever is inner in memory first.
typedef struct {
  Divider inner;
  int channels_are_inner;
  int channels;
} Spread;

// False for a work-item past the end.
INLINE bool find_work(const Spread* spread, const Tiles* tiles, TilePlace* place, int* channel) {
  uint outer = get_global_id(0);
  const uint inner = take_digit(&outer, spread->inner);
  const uint tile = spread->channels_are_inner ? outer : inner;
  *channel = (spread->channels_are_inner ? inner : outer) * CHANNELS;
  *place = place_of_tile(tiles, tile);
  return tile < tiles->count && *channel < spread->channels;
}
