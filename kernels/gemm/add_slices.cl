// Finishes a GEMM whose sums were split along k. `partial` is [batch, slices, m, n], with n
// rounded up to whole runs.
#define RESULT_RUN 4
#include "gemm/epilogue.h"

kernel void add_slices(global const sum* partial, int slices, long count, RESULT_PARAMETERS) {
  const long run = get_global_id(0);
  if (run >= count) return;
  const int runs_in_row = (n + RESULT_RUN - 1) / RESULT_RUN;
  const long line = run / runs_in_row;
  const int batch = line / m, row = line - (long)batch * m, in_row = run - line * runs_in_row;
  global const sum4* first =
      (global const sum4*)partial + ((long)batch * slices * m + row) * runs_in_row + in_row;
  sum4 total = 0;
#pragma unroll 16
  for (int slice = 0; slice < slices; ++slice) total += first[(long)slice * m * runs_in_row];
  const sum sums[RESULT_RUN] = {total.s0, total.s1, total.s2, total.s3};
  const Result result = RESULT_OF(batch);
  store_sums(&result, row, in_row * RESULT_RUN, sums POST_ARGUMENTS);
}
