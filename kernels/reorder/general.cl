// Any layout to any layout: one work-item for each element or padded lane of dst.
#include "common/divider.h"
#include "common/view.h"
#include "reorder/convert.h"

typedef struct {
  long items;
  Divider padded[6];  // The shape of dst with its lanes.
  int size[6];
} Extents;

#define OFFSET(X, view, at) OFFSET6(X, view, at[0], at[1], at[2], at[3], at[4], at[5])

kernel void reorder_general(global const src_t* src, View src_view, global dst_t* dst,
                            View dst_view, global const void* src_scale, View src_scale_view,
                            global const void* dst_scale, View dst_scale_view, Extents extents,
                            FORMULA_PARAMETERS) {
  if (get_global_id(0) >= extents.items) return;
  item_t rest = get_global_id(0);
  int at[6];
  bool is_element = true;
  UNROLLED
  for (int dim = 5; dim >= 0; --dim) {
    at[dim] = take_digit(&rest, extents.padded[dim]);
    is_element &= at[dim] < extents.size[dim];
  }
  dst += OFFSET(DST, dst_view, at);
  *dst = is_element
             ? convert(src[OFFSET(SRC, src_view, at)], HAS_SUM ? *dst : 0,
                       SRC_SCALE_OF(OFFSET(SRC_SCALE, src_scale_view, at)),
                       DST_SCALE_OF(OFFSET(DST_SCALE, dst_scale_view, at)), FORMULA_ARGUMENTS)
             : 0;
}
