// c = a * b with half arithmetic throughout.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__kernel void half_gemm(__global const half* a, __global const half* b, __global half* c,
                        int n, int k) {
  const int col = get_global_id(0), row = get_global_id(1);
  half sum = 0.0h;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}
