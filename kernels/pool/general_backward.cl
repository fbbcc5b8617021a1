// Any window on any layout. Each work-item gathers the gradient of one element, or of LANES
// channels of it, so the order of every sum is fixed.
#include "pool/backward.h"

kernel void pool_general_backward(KERNEL_PARAMETERS) {
  if (get_global_id(0) >= pool.items) return;
  pool = specialised(pool);
  const Place at = place_of(pool, get_global_id(0));
  const Range depths = windows_over(pool.d, at.z), rows = windows_over(pool.h, at.y),
              columns = windows_over(pool.w, at.x);
  real sums[LANES] = {0};
  Place window = at;
  ROLLED
  for (window.z = depths.first; window.z < depths.end; ++window.z) {
    const int tap_z = tap_at(pool.d, window.z, at.z);
    ROLLED
    for (window.y = rows.first; window.y < rows.end && tap_z >= 0; ++window.y) {
      const int tap_y = tap_at(pool.h, window.y, at.y);
      ROLLED
      for (window.x = columns.first; window.x < columns.end && tap_y >= 0; ++window.x) {
        const int tap_x = tap_at(pool.w, window.x, at.x);
        if (tap_x < 0) continue;
        InPacket gradients;
        IndexPacket winners;
        READ_LANES(IN, gradients, in + ELEMENT_OF(IN, in_view, window), in_view);
        if (IS_MAX)
          READ_LANES(INDICES, winners, indices + ELEMENT_OF(INDICES, indices_view, window),
                     indices_view);
        const int tap = INDEXES_PLANE ? plane_index(pool, at.z, at.y, at.x)
                                      : window_index(pool, tap_z, tap_y, tap_x);
        const real weight = 1 / divisor_of(pool, window.z, window.y, window.x);
        UNROLLED
        for (int lane = 0; lane < LANES; ++lane) {
          sums[lane] = add_gradient(sums[lane], GET(IN, gradients, lane),
                                    IS_MAX ? GET(INDICES, winners, lane) : 0, tap, weight);
        }
      }
    }
  }
  store_gradients(sums, at, out, out_view);
}
