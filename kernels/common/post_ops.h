// The post-op chain. The host defines POST_STEPS from the functions below, POST_PARAMETERS to end a
// parameter list with the chain's operands, POST_ARGUMENTS to pass them on, POST_COUNT, and
// POST_READS_RESULT if the chain needs the result's old value. Every step keeps a NaN.
#include "common/storage.h"
#include "common/view.h"

// Unrolled kernels apply the chain at a hundred places, too many to inline a library function at.
#if ON_CPU
#define OUTLINED INLINE
#else
#define OUTLINED static __attribute__((noinline))
#endif

INLINE real post_add(real x, real y) { return x + y; }
INLINE real post_sub(real x, real y) { return x - y; }
INLINE real post_mul(real x, real y) { return x * y; }
OUTLINED real post_div(real x, real y) { return x / y; }
INLINE real post_min(real x, real y) { return x < y || x != x ? x : y; }
INLINE real post_max(real x, real y) { return x > y || x != x ? x : y; }
INLINE real post_prelu(real x, real slope) { return x > 0 ? x : x * slope; }
INLINE real post_sum(real x, real scale, real zero, real old) { return x + scale * (old - zero); }

#define UNARY(name) real post_##name(real x, real alpha, real beta)

INLINE UNARY(relu) { return alpha != 0 ? post_prelu(x, alpha) : x < 0 ? 0 : x; }
INLINE UNARY(clip) { return x < alpha ? alpha : x > beta ? beta : x; }
INLINE UNARY(relu6) { return post_clip(x, 0, 6); }
INLINE UNARY(linear) { return alpha * x + beta; }
INLINE UNARY(abs) { return fabs(x); }
INLINE UNARY(square) { return x * x; }
INLINE UNARY(round) { return rint(x); }
INLINE UNARY(hardsigmoid) { return post_clip(alpha * x + beta, 0, 1); }
INLINE UNARY(hardswish) { return x * post_hardsigmoid(x, alpha, beta); }
OUTLINED UNARY(sqrt) { return sqrt(x); }
OUTLINED UNARY(exp) { return exp(x); }
OUTLINED UNARY(log) { return log(x); }
OUTLINED UNARY(pow) { return alpha * pow(x, beta); }
OUTLINED UNARY(tanh) { return tanh(x); }
OUTLINED UNARY(elu) { return x > 0 ? x : alpha * (exp(x) - 1); }

INLINE real logistic(real x) { return 1 / (1 + exp(-x)); }
// log(1 + exp(alpha * x)) / alpha, in a form that cannot overflow.
INLINE real soft_plus(real x, real alpha) {
  const real scaled = alpha * x;
  return (scaled > 0 ? x : 0) + log(1 + exp(-fabs(scaled))) / alpha;
}

OUTLINED UNARY(logistic) { return logistic(x); }
OUTLINED UNARY(soft_relu) { return soft_plus(x, alpha); }
OUTLINED UNARY(swish) { return x * logistic(alpha * x); }
OUTLINED UNARY(mish) { return x * tanh(soft_plus(x, 1)); }

#if REAL_IS_DOUBLE
#define CONSTANT(digits) digits
#else
#define CONSTANT(digits) digits##f
#endif

OUTLINED UNARY(gelu_tanh) {
  const real inner = CONSTANT(0.79788456080286535588) * x * (1 + CONSTANT(0.044715) * x * x);
  return x * (CONSTANT(0.5) * (1 + tanh(inner)));
}
OUTLINED UNARY(gelu_erf) {
  return x * (CONSTANT(0.5) * (1 + erf(x * CONSTANT(0.70710678118654752440))));
}

// `at0` to `at4` are the element's coordinates, and 0 past the result's rank.
INLINE real apply_post_ops(real x, real old, int at0, int at1, int at2, int at3,
                           int at4 POST_PARAMETERS) {
  POST_STEPS
  return x;
}
