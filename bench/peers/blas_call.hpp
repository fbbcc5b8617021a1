#pragma once

#include "peer.hpp"

namespace kerncheck::bench {

/// A GEMM case as the arguments of a strided, batched, column-major BLAS call.
struct BlasCall {
  struct Matrix {
    std::string operand;
    bool transposed;
    int leading;
    int64_t batch_stride;
  };

  /// Throws Unsupported for what BLAS has no arguments for, or a type that is not in `types`.
  BlasCall(const Workload& workload, std::initializer_list<DType> types);

  DType type;
  int m, n, k, batch;
  float alpha, beta;
  Matrix a, b, c;
};

}  // namespace kerncheck::bench
