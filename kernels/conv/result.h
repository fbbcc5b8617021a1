// From sums to elements of dst[n, oc, d, h, w]: the bias, the post-ops and the store. The host's
// half is gpu/conv/parts.hpp. Results leave in runs of up to RESULT_RUN, along the channels
// if RUN_ALONG_CHANNELS and else along the width.
#include "common/post_ops.h"
#include "conv/basics.h"

typedef struct {
  int image, channel, z, y, x;
} Point;

typedef struct {
  global RAW(DST_TYPE) * dst;
  global const void* bias;
  View dst_view, bias_view;
} Result;

#define RESULT_PARAMETERS \
  global RAW(DST_TYPE) * dst, View dst_view, global const void *bias, View bias_view POST_PARAMETERS
#define RESULT \
  { dst, bias, dst_view, bias_view }

typedef struct {
  Divider d, h, w;
} Extents;

// Of a row-major position in [n, d, h, w]. Only the last RANK axes are longer than 1.
INLINE Point point_at(uint position, int channel, const Extents* extents) {
  Point point = {0, channel, 0, 0, take_digit(&position, extents->w)};
  if (RANK > 1) point.y = take_digit(&position, extents->h);
  if (RANK > 2) point.z = take_digit(&position, extents->d);
  point.image = position;
  return point;
}

INLINE Point along_run(Point point, int distance) {
  if (RUN_ALONG_CHANNELS) {
    point.channel += distance;
  } else {
    point.x += distance;
  }
  return point;
}

INLINE long result_offset(const Result* result, Point at) {
  return OFFSET5(DST, result->dst_view, at.image, at.channel, at.z, at.y, at.x);
}

INLINE RAW(DST_TYPE)
    finish_element(const Result* result, real x, Point at, long offset POST_PARAMETERS) {
  if (WITH_BIAS) x += LOAD(BIAS_TYPE, result->bias, OFFSET1(BIAS, result->bias_view, at.channel));
  const real old = POST_READS_RESULT ? DECODE(DST_TYPE, result->dst[offset]) : 0;
  return ENCODE(DST_TYPE,
                apply_post_ops(x, old, at.image, at.channel, at.z, at.y, at.x POST_ARGUMENTS));
}

INLINE void store_element(const Result* result, real x, Point at POST_PARAMETERS) {
  const long offset = result_offset(result, at);
  result->dst[offset] = finish_element(result, x, at, offset POST_ARGUMENTS);
}

// Stores a whole run, of values `step` apart, if its elements are adjacent and aligned in memory.
INLINE bool try_store_run(const Result* result, const real* values, int step,
                          Point first POST_PARAMETERS) {
  if (RESULT_RUN == 1) return false;
  const long offset = result_offset(result, first);
  const int dim = RUN_ALONG_CHANNELS ? 1 : 4, start = RUN_ALONG_CHANNELS ? first.channel : first.x;
  const long reach =
      DST_AT(result->dst_view, dim, start + RESULT_RUN - 1) - DST_AT(result->dst_view, dim, start);
  if (reach != RESULT_RUN - 1 || (!ON_CPU && (offset & (RESULT_RUN - 1)) != 0)) return false;
  typedef PACKET(DST_TYPE, RESULT_RUN) Packet;
  Packet packet;
  UNROLLED
  for (int i = 0; i < RESULT_RUN; ++i) {
    packet.bits[i] =
        finish_element(result, values[i * step], along_run(first, i), offset + i POST_ARGUMENTS);
  }
#if ON_CPU
  for (int i = 0; i < RESULT_RUN; ++i) result->dst[offset + i] = packet.bits[i];
#else
  *(global Packet*)(result->dst + offset) = packet;
#endif
  return true;
}

// Stores the first `count` of a run.
INLINE void store_run(const Result* result, const real* values, int step, Point first,
                      int count POST_PARAMETERS) {
  if (count >= RESULT_RUN && try_store_run(result, values, step, first POST_ARGUMENTS)) return;
  SMALL_ON_CPU
  for (int i = 0; i < RESULT_RUN; ++i) {
    if (i < count) store_element(result, values[i * step], along_run(first, i) POST_ARGUMENTS);
  }
}
