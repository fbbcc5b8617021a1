// Direct convolution, one output a work-item: for groups too narrow to fill a matrix tile.
#include "conv/geometry.h"

kernel void conv_loops(global const void* src, View src_view, global const void* weights,
                       View weights_view, Geometry geometry, Extents outputs, Extents taps,
                       Divider inner, int channels_are_inner, long count, RESULT_PARAMETERS) {
  const long index = get_global_id(0);
  if (index >= count) return;
  const long outer = index >> 31 ? index / inner.divisor : divide(index, inner);
  const int within = index - outer * inner.divisor;
  const Point at =
      point_at(channels_are_inner ? outer : within, channels_are_inner ? within : outer, &outputs);
  const int first_channel = at.channel / geometry.group_oc * geometry.group_ic;
  real total = 0;
  for (int kd = 0; kd < (RANK > 2 ? taps.d.divisor : 1); ++kd) {
    const int z = window_start(geometry.d, at.z) + kd * geometry.d.dilation;
    for (int kh = 0; kh < (RANK > 1 ? taps.h.divisor : 1); ++kh) {
      const int y = window_start(geometry.h, at.y) + kh * geometry.h.dilation;
      if (!is_inside(geometry.d, z) || !is_inside(geometry.h, y)) continue;
      for (int kw = 0; kw < taps.w.divisor; ++kw) {
        const int x = window_start(geometry.w, at.x) + kw * geometry.w.dilation;
        if (!is_inside(geometry.w, x)) continue;
        const long pixel = OFFSET5(SRC, src_view, at.image, 0, z, y, x);
        const long tap = OFFSET5(WEIGHTS, weights_view, at.channel, 0, kd, kh, kw);
        ROLLED
        for (int c = 0; c < geometry.group_ic; ++c) {
          total += LOAD(SRC_TYPE, src, pixel + SRC_AT(src_view, 1, first_channel + c)) *
                   LOAD(WEIGHTS_TYPE, weights, tap + WEIGHTS_AT(weights_view, 1, c));
        }
      }
    }
  }
  const Result result = RESULT;
  store_element(&result, total, at POST_ARGUMENTS);
}
