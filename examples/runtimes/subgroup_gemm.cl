// c = a * b. The first sub-group of each work-group shares one dot product.
__kernel void subgroup_gemm(__global const float* a, __global const float* b, __global float* c,
                            int n, int k) {
  const int col = get_group_id(0), row = get_group_id(1);
  float sum = 0.0f;
  for (int i = get_sub_group_local_id(); i < k; i += get_sub_group_size())
    sum += a[row * k + i] * b[i * n + col];
  sum = sub_group_reduce_add(sum);
  if (get_local_id(0) == 0) c[row * n + col] = sum;
}
