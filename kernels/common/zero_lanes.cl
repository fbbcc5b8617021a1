// Writes zeros to a box of a blocked tensor's padded lanes.
#include "common/storage.h"
#include "common/view.h"

typedef struct {
  int origin[6];
  int size[6];
} Box;

kernel void zero_lanes(global RAW(DST_TYPE) * dst, View view, Box box, long count) {
  long rest = get_global_id(0);
  if (rest >= count) return;
  long offset = view.offset;
  UNROLLED
  for (int dim = 5; dim >= 0; --dim) {
    offset += DST_AT(view, dim, box.origin[dim] + rest % box.size[dim]);
    rest /= box.size[dim];
  }
  dst[offset] = 0;
}
