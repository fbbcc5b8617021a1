// C = alpha * A^T * B + beta * C on whole tiles, in the style of a tuned BLAS library.
// A is stored as [K, M], B as [K, N] and C as [N, M], all dense.
#include "precision.h"

#define MWI (MWG / MDIMC / VWM)  // Vectors of C that a work-item owns along M,
#define NWI (NWG / NDIMC / VWN)  // and along N.

// A work-item's vectors are adjacent, or interleaved with those of its neighbours.
int owned(int item, int items, int i, int count, int strided) {
  return strided ? item + i * items : item * count + i;
}

__kernel __attribute__((reqd_work_group_size(MDIMC, NDIMC, 1)))
void blas_gemm(const index_t size_m, const index_t size_n, const index_t size_k,
               const real_arg alpha,
#ifndef BETA_IS_ZERO
               const real_arg beta,
#endif
               const __global realM* restrict agm, const __global realN* restrict bgm,
#ifdef WITH_BIAS
               const __global real* restrict bias,
#endif
#if SB == 1
               __local realN* tile_b,
#endif
               __global realM* cgm) {
  const int x = get_local_id(0), y = get_local_id(1), item = y * MDIMC + x;
  const int lda = size_m / VWM, ldb = size_n / VWN;
  const int m0 = get_group_id(0) * (MWG / VWM), n0 = get_group_id(1) * (NWG / VWN);
#if SA == 1
  __local realM tile_a[KWG * MWG / VWM];
#endif

  realM sum[NWI * VWN][MWI];
  for (int j = 0; j < NWI * VWN; ++j)
    for (int i = 0; i < MWI; ++i) sum[j][i] = 0;

  for (int k0 = 0; k0 < size_k; k0 += KWG) {
#if SA == 1
    // The work-group is reshaped to MDIMA columns for this copy.
    for (int k = item / MDIMA; k < KWG; k += MDIMC * NDIMC / MDIMA)
      for (int i = item % MDIMA; i < MWG / VWM; i += MDIMA)
        tile_a[k * (MWG / VWM) + i] = agm[(k0 + k) * lda + m0 + i];
#endif
#if SB == 1
    for (int k = item / NDIMB; k < KWG; k += MDIMC * NDIMC / NDIMB)
      for (int j = item % NDIMB; j < NWG / VWN; j += NDIMB)
        tile_b[k * (NWG / VWN) + j] = bgm[(k0 + k) * ldb + n0 + j];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k1 = 0; k1 < KWG; k1 += KWI) {
#pragma unroll
      for (int k = k1; k < k1 + KWI; ++k) {
        for (int j = 0; j < NWI; ++j) {
          const int nj = owned(y, NDIMC, j, NWI, STRN);
#if SB == 1
          const realN b = tile_b[k * (NWG / VWN) + nj];
#else
          const realN b = bgm[(k0 + k) * ldb + n0 + nj];
#endif
          for (int i = 0; i < MWI; ++i) {
            const int mi = owned(x, MDIMC, i, MWI, STRM);
#if SA == 1
            const realM a = tile_a[k * (MWG / VWM) + mi];
#else
            const realM a = agm[(k0 + k) * lda + m0 + mi];
#endif
            for (int lane = 0; lane < VWN; ++lane)
              sum[j * VWN + lane][i] += a * ((const real*)&b)[lane];
          }
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int j = 0; j < NWI * VWN; ++j) {
    const int n = (n0 + owned(y, NDIMC, j / VWN, NWI, STRN)) * VWN + j % VWN;
    for (int i = 0; i < MWI; ++i) {
      __global realM* c = cgm + n * lda + m0 + owned(x, MDIMC, i, MWI, STRM);
      realM result = alpha * sum[j][i];
#ifndef BETA_IS_ZERO
      result += beta * *c;
#endif
#ifdef WITH_BIAS
      result += bias[n];
#endif
      *c = result;
    }
  }
}
