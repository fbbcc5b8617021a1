// A direct convolution's sizes, as in gpu/conv/direct.cpp.
#include "conv/result.h"

typedef struct {
  int input, stride, dilation, pad;
} Axis;

typedef struct {
  Axis d, h, w;
  int group_ic, group_oc;
  int positions;  // Outputs of one channel, in all images.
} Geometry;

INLINE int window_start(Axis axis, int output) { return output * axis.stride - axis.pad; }
INLINE bool is_inside(Axis axis, int index) { return (uint)index < (uint)axis.input; }
