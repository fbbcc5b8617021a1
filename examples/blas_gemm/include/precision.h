// The number type, and vectors of it, as a BLAS library selects them.
#pragma once

#if PRECISION == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

typedef REAL real;
typedef real real_arg;
typedef unsigned int index_t;

#if VWM == 1
typedef real realM;
#else
typedef JOIN(REAL, VWM) realM;
#endif

#if VWN == 1
typedef real realN;
#else
typedef JOIN(REAL, VWN) realN;
#endif
