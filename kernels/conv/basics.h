// What all convolution kernels assume. The planner keeps positions and tiles below 2^31.
#define WIDE_ITEMS 0
#include "common/divider.h"

// For loops that a GPU must unroll to keep arrays in registers, and a CPU would be slow to compile.
#if ON_CPU
#define SMALL_ON_CPU ROLLED
#else
#define SMALL_ON_CPU UNROLLED
#endif
