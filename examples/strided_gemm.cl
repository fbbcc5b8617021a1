// c = a * b for batches of small f16 matrices, which may lie any distance apart.
__kernel void strided_gemm(__global const half* a, __global const half* b, __global half* c,
                           long a_stride, long b_stride, long c_stride, long c_offset,
                           int n, int k) {
  const int col = get_global_id(0), row = get_global_id(1);
  const long z = get_global_id(2);
  a += z * a_stride + row * k;
  b += z * b_stride + col;

  float sum = 0.0f;
  for (int i = 0; i < k; ++i) sum += vload_half(i, a) * vload_half(i * n, b);
  vstore_half_rte(sum, c_offset + z * c_stride + row * n + col, c);
}
