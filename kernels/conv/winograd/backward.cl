// The output transform: src[n, E, T, c] to dst[n, c, h, w], with the bias and the post-ops.
#define CHANNEL_DIM 3
#include "conv/winograd/read_lanes.h"
#include "conv/winograd/to_image.h"

INLINE void read_tile(Lanes* tile, const Source* source, TilePlace place, int channel,
                      bool packed) {
  UNROLLED
  for (int e = 0; e < ELEMENTS; ++e) {
    const long offset = OFFSET3(SRC, source->view, place.image, e, place.index);
    tile[e].all = read_lanes(source, offset, channel, packed).all;
  }
}

kernel void winograd_backward(SOURCE_PARAMETERS, Tiles tiles, Spread spread, RESULT_PARAMETERS) {
  TilePlace place;
  int channel;
  if (!find_work(&spread, &tiles, &place, &channel)) return;
  const Source source = SOURCE(spread.channels);
  Lanes tile[ELEMENTS];
  if (is_packed(&source, channel)) {
    read_tile(tile, &source, place, channel, true);
  } else {
    read_tile(tile, &source, place, channel, false);
  }
  const Result result = RESULT;
  finish_tile(&result, tile, &tiles, place, channel, spread.channels POST_ARGUMENTS);
}
