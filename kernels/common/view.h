// Where a tensor's elements are. For a tensor X the host defines X_TYPE, and X_AT(view, dim,
// index): the offset along one dimension, with that dimension's blocks built in as constants.

typedef struct {
  long offset;
  long stride[6];  // Of each dimension's outer level. 0 where the tensor is broadcast.
} View;

#define OFFSET1(X, v, i0) ((v).offset + X##_AT(v, 0, i0))
#define OFFSET2(X, v, i0, i1) (OFFSET1(X, v, i0) + X##_AT(v, 1, i1))
#define OFFSET3(X, v, i0, i1, i2) (OFFSET2(X, v, i0, i1) + X##_AT(v, 2, i2))
#define OFFSET4(X, v, i0, i1, i2, i3) (OFFSET3(X, v, i0, i1, i2) + X##_AT(v, 3, i3))
#define OFFSET5(X, v, i0, i1, i2, i3, i4) (OFFSET4(X, v, i0, i1, i2, i3) + X##_AT(v, 4, i4))
#define OFFSET6(X, v, i0, i1, i2, i3, i4, i5) (OFFSET5(X, v, i0, i1, i2, i3, i4) + X##_AT(v, 5, i5))
