// The input transform of F(4x4, 3x3), in the style of a mobile inference library: tensors are byte
// pointers with byte strides, and padding is read from a border of zeros around each plane.

// B^T d, for the points 0, 1, -1, 2, -2, with the author's own row order and signs.
void transform(float* d, int step) {
  const float d0 = d[0], d1 = d[step], d2 = d[2 * step];
  const float d3 = d[3 * step], d4 = d[4 * step], d5 = d[5 * step];
  d[0] = 4.0f * d0 - 5.0f * d2 + d4;
  d[step] = 4.0f * (d1 + d2) - (d3 + d4);
  d[2 * step] = 4.0f * (d1 - d2) - (d3 - d4);
  d[3 * step] = 2.0f * (d1 - d3) - (d2 - d4);
  d[4 * step] = 2.0f * (d3 - d1) - (d2 - d4);
  d[5 * step] = 4.0f * d1 - 5.0f * d3 + d5;
}

#ifdef IS_HALF
#define LOAD(p) vload_half(0, (__global const half*)(p))
#define STORE(p, v) vstore_half_rte(v, 0, (__global half*)(p))
#else
#define LOAD(p) (*(__global const DATA_TYPE*)(p))
#define STORE(p, v) (*(__global DATA_TYPE*)(p) = (v))
#endif

// One work-item for each tile of each channel.
__kernel void winograd_input_4x4_3x3(
    __global const uchar* src_ptr, uint src_stride_x, uint src_stride_y, uint src_stride_z,
    uint src_stride_w, uint src_offset_first_element_in_bytes,
    __global uchar* dst_ptr, uint4 dst_stride, uint dst_offset_first_element_in_bytes, int channels) {
  const int x = get_global_id(0), y = get_global_id(1);
  const int channel = get_global_id(2) % channels, image = get_global_id(2) / channels;

  __global const uchar* from = src_ptr + src_offset_first_element_in_bytes +
                               image * src_stride_w + channel * src_stride_z +
                               (y * 4 - PAD_TOP) * (int)src_stride_y +
                               (x * 4 - PAD_LEFT) * (int)src_stride_x;
  float tile[36];
  for (int i = 0; i < 36; ++i) tile[i] = LOAD(from + i / 6 * src_stride_y + i % 6 * src_stride_x);
  for (int i = 0; i < 6; ++i) transform(tile + i, 6);
  for (int i = 0; i < 6; ++i) transform(tile + i * 6, 1);

  __global uchar* to = dst_ptr + dst_offset_first_element_in_bytes + image * dst_stride.w +
                       (y * get_global_size(0) + x) * dst_stride.y + channel * dst_stride.x;
  for (int i = 0; i < 36; ++i) STORE(to + i * dst_stride.z, tile[i]);
}
