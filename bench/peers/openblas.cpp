#include <cblas.h>

#include "blas_call.hpp"

namespace kerncheck::bench {
namespace {

PeerRun run_openblas(const Workload& workload) {
  const BlasCall call(workload, {DType::f32});
  Image a = workload.image(call.a.operand), b = workload.image(call.b.operand);
  Image c = workload.image("c");
  const auto entry = [](Image& image, const BlasCall::Matrix& matrix, int index) {
    return reinterpret_cast<float*>(image.data()) + index * matrix.batch_stride;
  };
  const auto multiply = [&] {
    for (int i = 0; i < call.batch; ++i) {
      cblas_sgemm(CblasColMajor, call.a.transposed ? CblasTrans : CblasNoTrans,
                  call.b.transposed ? CblasTrans : CblasNoTrans, call.m, call.n, call.k, call.alpha,
                  entry(a, call.a, i), call.a.leading, entry(b, call.b, i), call.b.leading,
                  call.beta, entry(c, call.c, i), call.c.leading);
    }
  };
  multiply();
  Image output = c;
  return {host_seconds(multiply), std::move(output)};
}

// OpenBLAS falls back to slow kernels on a CPU that is newer than it, so the name shows its choice.
const Registration kOpenBlas({fmt::format("OpenBLAS {}", openblas_get_corename()), "gemm", on_cpu,
                              run_openblas});

}  // namespace
}  // namespace kerncheck::bench
