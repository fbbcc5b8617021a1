// The input transform: src[n, c, h, w] to dst[n, E, T, c]. It is the filter transform too, which
// sees each input channel's filters as an image of one tile.
#include "conv/winograd/from_image.h"

kernel void winograd_forward(SOURCE_PARAMETERS, Frame frame, Tiles tiles, Spread spread,
                             global RAW(DST_TYPE) * dst, View dst_view, int dst_is_packed) {
  TilePlace place;
  int channel;
  if (!find_work(&spread, &tiles, &place, &channel)) return;
  const Source source = SOURCE(spread.channels);
  Lanes transformed[ELEMENTS];
  transform_patch(transformed, &source, &frame, place, channel);

  const long tile = OFFSET3(DST, dst_view, place.image, 0, place.index);
  const bool packed = CHANNELS > 1 && dst_is_packed && channel + CHANNELS <= spread.channels;
  UNROLLED
  for (int e = 0; e < ELEMENTS; ++e) {
    global RAW(DST_TYPE)* element = dst + tile + DST_AT(dst_view, 1, e);
    typedef PACKET(DST_TYPE, CHANNELS) Packet;
    Packet packet;
    UNROLLED
    for (int i = 0; i < CHANNELS; ++i) packet.bits[i] = ENCODE(DST_TYPE, transformed[e].lane[i]);
    if (packed) {
      *(global Packet*)(element + DST_AT(dst_view, 3, channel)) = packet;
      continue;
    }
    UNROLLED
    for (int i = 0; i < CHANNELS; ++i) {
      if (channel + i < spread.channels) element[DST_AT(dst_view, 3, channel + i)] = packet.bits[i];
    }
  }
}
