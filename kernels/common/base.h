// What every kernel assumes. The host defines REAL_IS_DOUBLE, ON_CPU and NVIDIA_SM.

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

#if REAL_IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif
typedef REAL real;

#define INLINE static inline __attribute__((always_inline))

// A GPU keeps an array in registers only if its loops are unrolled. On a CPU, unrolling them all
// costs seconds of compilation and gains nothing.
#if ON_CPU
#define UNROLLED
#else
#define UNROLLED _Pragma("unroll")
#endif
#define ROLLED _Pragma("unroll 1")

// For a CPU: a loop whose turns are independent, `width` of them in each instruction.
#define PRAGMA_NOW(text) _Pragma(#text)
#define PRAGMA(text) PRAGMA_NOW(text)
#define VECTORISED(width)                                                               \
  PRAGMA(clang loop vectorize(assume_safety) vectorize_width(width) interleave_count(1) \
             unroll(disable))

// Asks a CPU for the cache line of an address, which need not be valid. pocl ignores prefetch().
#if ON_CPU && (defined(__x86_64__) || defined(__aarch64__))
#define EXPECT_ACCESS(address) __builtin_prefetch((const void*)(size_t)(address))
#else
#define EXPECT_ACCESS(address)
#endif
