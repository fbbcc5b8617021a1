// Transforms a tile by BACKWARD_H and BACKWARD_W, and stores its TILE_H x TILE_W results.
#include "conv/result.h"
#include "conv/winograd/lanes.h"

DEFINE_TRANSFORM(transform_backward, BACKWARD_H, BACKWARD_W, SIZE_H, SIZE_W, TILE_W)

INLINE void finish_tile(const Result* result, const Lanes* transformed, const Tiles* tiles,
                        TilePlace place, int channel, int channels POST_PARAMETERS) {
  Lanes values[TILE_H * TILE_W];
  transform_backward(values, transformed);
  SMALL_ON_CPU
  for (int lane = 0; lane < (RUN_ALONG_CHANNELS ? 1 : CHANNELS); ++lane) {
    SMALL_ON_CPU
    for (int i = 0; i < TILE_H * TILE_W; i += RUN_ALONG_CHANNELS ? 1 : RESULT_RUN) {
      const Point first = {place.image, channel + lane, 0, place.row * TILE_H + i / TILE_W,
                           place.column * TILE_W + i % TILE_W};
      if (first.channel >= channels || first.y >= tiles->height || first.x >= tiles->width)
        continue;
      store_run(result, (const real*)values + i * CHANNELS + lane,
                RUN_ALONG_CHANNELS ? 1 : CHANNELS, first,
                RUN_ALONG_CHANNELS ? channels - channel : tiles->width - first.x POST_ARGUMENTS);
    }
  }
}
