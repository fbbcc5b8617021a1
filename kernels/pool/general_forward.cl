// Any window on any layout: one work-item for each output, or for LANES channels of it.
#include "pool/window.h"

kernel void pool_general_forward(KERNEL_PARAMETERS) {
  if (get_global_id(0) >= pool.items) return;
  pool = specialised(pool);
  const Place at = place_of(pool, get_global_id(0));
  Partial results[LANES];
  reduce_window(results, at, 0, 1, 0, 1, in, in_view, pool);
  store_results(results, at, 0, POOL_ARGUMENTS);
}
