#include <cublas_v2.h>

#include "blas_call.hpp"
#include "cuda.hpp"

namespace kerncheck::bench {
namespace {

cublasHandle_t shared_handle() {
  static auto* const handle = [] {
    cublasHandle_t created = nullptr;
    check_cuda(cublasCreate(&created), "cublasCreate");
    // Equal precision: sums stay in f32. TF32 is off unless it is asked for.
    check_cuda(cublasSetMathMode(created, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
               "cublasSetMathMode");
    return created;
  }();
  return handle;
}

PeerRun run_cublas(const Workload& workload) {
  const BlasCall call(workload, {DType::f32, DType::f16, DType::bf16});
  const cudaDataType type = call.type == DType::f32   ? CUDA_R_32F
                            : call.type == DType::f16 ? CUDA_R_16F
                                                      : CUDA_R_16BF;
  const CudaBuffer a(workload.image(call.a.operand)), b(workload.image(call.b.operand));
  const CudaBuffer c(workload.image("c"));
  const auto multiply = [&] {
    check_cuda(cublasGemmStridedBatchedEx(
                   shared_handle(), call.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                   call.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, call.m, call.n, call.k,
                   &call.alpha, a.get(), type, call.a.leading, call.a.batch_stride, b.get(), type,
                   call.b.leading, call.b.batch_stride, &call.beta, c.get(), type, call.c.leading,
                   call.c.batch_stride, call.batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
               "cublasGemmStridedBatchedEx");
  };
  multiply();
  Image output = c.read();
  return {cuda_seconds(multiply), std::move(output)};
}

const Registration kCublas({"cuBLAS", "gemm", on_nvidia, run_cublas});

}  // namespace
}  // namespace kerncheck::bench
