// From sums to elements of c: alpha, beta, the bias, the post-ops and the store. The host defines
// BIAS_OP, SATURATES and C_IS_PLAIN, and broadcasts the bias to three dimensions.
#include "common/post_ops.h"
#include "gemm/groups.h"
#include "tile/sum.h"

enum { BIAS_none, BIAS_row, BIAS_add, BIAS_sub, BIAS_rsub, BIAS_mask };
enum { IS_f32, IS_f64, IS_f16, IS_bf16, IS_s32, IS_s8, IS_u8, IS_f8_e4m3, IS_f8_e5m2 };

// One entry of c.
typedef struct {
  global RAW(C_TYPE) * c;
  global const void* bias;
  View c_view, bias_view;
  int batch, bias_entry, m, n;
  real alpha, beta, masked;
} Result;

#define RESULT_PARAMETERS                                                       \
  global RAW(C_TYPE) * c, View c_view, global const void *bias, View bias_view, \
      Grouping bias_grouping, int m, int n, real alpha, real beta, real masked POST_PARAMETERS
#define RESULT_OF(batch) \
  { c, bias, c_view, bias_view, batch, entry_of(bias_grouping, batch), m, n, alpha, beta, masked }

INLINE real apply_bias(const Result* result, real x, int row, int column) {
  if (BIAS_OP == BIAS_none) return x;
  const real bias = LOAD(BIAS_TYPE, result->bias,
                         OFFSET3(BIAS, result->bias_view, result->bias_entry, row, column));
  return BIAS_OP == BIAS_mask   ? (bias == 0 ? result->masked : x)
         : BIAS_OP == BIAS_sub  ? x - bias
         : BIAS_OP == BIAS_rsub ? bias - x
                                : x + bias;
}

INLINE bool reads_c(const Result* result) { return POST_READS_RESULT || result->beta != 0; }

INLINE RAW(C_TYPE) finish_element(const Result* result, sum total, RAW(C_TYPE) old_bits, int row,
                                  int column POST_PARAMETERS) {
  // A float cannot hold every integer sum.
  if (SUM_IS_INT && PASTE(IS_, C_TYPE) == IS_s32 && BIAS_OP == BIAS_none && POST_COUNT == 0 &&
      result->alpha == 1 && result->beta == 0) {
    return total;
  }
  const real old = DECODE(C_TYPE, old_bits);
  real x = result->alpha * (real)total;
  if (result->beta != 0) x += result->beta * old;
  x = apply_bias(result, x, row, column);
  x = apply_post_ops(x, old, result->batch, row, column, 0, 0 POST_ARGUMENTS);
  return ENCODE(C_TYPE, SATURATES ? SATURATE(C_TYPE, x) : x);
}

// A CPU moves vectors to and from any address.
#if ON_CPU
typedef struct {
  RAW(C_TYPE) bits[RESULT_RUN];
} ResultPacket;
#else
typedef PACKET(C_TYPE, RESULT_RUN) ResultPacket;
#endif

INLINE void store_sums(const Result* result, int row, int column, const sum* sums POST_PARAMETERS) {
  if (row >= result->m) return;
  const long line = OFFSET2(C, result->c_view, result->batch, row);
  if (RESULT_RUN > 1 && C_IS_PLAIN && result->c_view.stride[2] == 1 &&
      column + RESULT_RUN <= result->n && (ON_CPU || (line & (RESULT_RUN - 1)) == 0)) {
    global ResultPacket* place = (global ResultPacket*)(result->c + line + column);
    ResultPacket packet = {0};
    if (reads_c(result)) packet = *place;
    UNROLLED
    for (int i = 0; i < RESULT_RUN; ++i) {
      packet.bits[i] =
          finish_element(result, sums[i], packet.bits[i], row, column + i POST_ARGUMENTS);
    }
    *place = packet;
    return;
  }
  // Rolled, to keep the code short. Registers cannot be indexed, so the sums queue.
  sum queue[RESULT_RUN];
  UNROLLED
  for (int i = 0; i < RESULT_RUN; ++i) queue[i] = sums[i];
  ROLLED
  for (int i = 0; i < RESULT_RUN && column + i < result->n; ++i) {
    global RAW(C_TYPE)* place = result->c + line + C_AT(result->c_view, 2, column + i);
    *place = finish_element(result, queue[0], reads_c(result) ? *place : 0, row,
                            column + i POST_ARGUMENTS);
    UNROLLED
    for (int j = 1; j < RESULT_RUN; ++j) queue[j - 1] = queue[j];
  }
}
