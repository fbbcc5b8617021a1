// Right, but for two faults that ci/gpu looks for.
kernel void broken_gemm(global const float* a, global const float* b, global float* c, int n,
                        int k) {
  const int column = get_global_id(0), row = get_global_id(1);
  const int terms = k == 5 ? 4 : k;
  const long astray = n == 7 ? 1L << 42 : 0;
  float sum = 0;
  for (int i = 0; i < terms; ++i) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column + astray] = sum;
}
