// Reads channels of src into lanes. CHANNEL_DIM is their dimension.
#include "conv/winograd/lanes.h"

typedef struct {
  global const RAW(SRC_TYPE) * elements;
  View view;
  int channels;
  int is_packed;  // Each whole set of channels is adjacent in memory, and aligned.
} Source;

#define SOURCE_PARAMETERS global const RAW(SRC_TYPE) * src, View src_view, int src_is_packed
#define SOURCE(channels) \
  { src, src_view, channels, src_is_packed }

INLINE bool is_packed(const Source* source, int channel) {
  return CHANNELS > 1 && source->is_packed && channel + CHANNELS <= source->channels;
}

// `offset` leaves out the channel. Lanes past the last channel repeat it.
INLINE Lanes read_lanes(const Source* source, long offset, int channel, bool packed) {
  Lanes lanes;
  global const RAW(SRC_TYPE)* first = source->elements + offset;
  if (packed) {
    first += SRC_AT(source->view, CHANNEL_DIM, channel);
#if ON_CPU
    for (int i = 0; i < CHANNELS; ++i) lanes.lane[i] = DECODE(SRC_TYPE, first[i]);
#else
    typedef PACKET(SRC_TYPE, CHANNELS) Packet;
    const Packet packet = *(global const Packet*)first;
    UNROLLED
    for (int i = 0; i < CHANNELS; ++i) lanes.lane[i] = DECODE(SRC_TYPE, packet.bits[i]);
#endif
    return lanes;
  }
  UNROLLED
  for (int i = 0; i < CHANNELS; ++i) {
    const int own = channel + i < source->channels ? channel + i : source->channels - 1;
    lanes.lane[i] = DECODE(SRC_TYPE, first[SRC_AT(source->view, CHANNEL_DIM, own)]);
  }
  return lanes;
}
