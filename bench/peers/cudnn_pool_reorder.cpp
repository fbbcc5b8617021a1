#include <algorithm>

#include "cudnn.hpp"
#include "kerncheck/harness/primitives/pool.hpp"
#include "kerncheck/harness/primitives/reorder.hpp"

namespace kerncheck::bench {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

PeerRun race(const std::function<cudnnStatus_t()>& call, const CudaBuffer& output) {
  require<Unsupported>(call() == CUDNN_STATUS_SUCCESS, "it has no kernel for the case");
  return {cuda_seconds([&] { check_cuda(call(), "cuDNN"); }), output.read()};
}

// cuDNN keeps no indices: its gradient of a maximum reads the forward pass's input and output.
PeerRun run_cudnn_pool(const Workload& workload) {
  const PoolProblem problem = pool_problem(workload.test);
  const SymmetricWindow window(problem.window, problem.src.shape, problem.dst.shape);
  require<Unsupported>(problem.post.empty() && std::ranges::max(window.dilations) == 1 &&
                           !(problem.is_forward() && problem.indices),
                       "it has no post-ops, dilation or indices");
  const cudnnPoolingMode_t modes[] = {CUDNN_POOLING_MAX,
                                      CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
                                      CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING};
  const auto x = cudnn_tensor(problem.src), y = cudnn_tensor(problem.dst);
  const auto pooling = created(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  check_cuda(
      cudnnSetPoolingNdDescriptor(pooling.get(), modes[static_cast<int>(problem.algorithm)],
                                  CUDNN_PROPAGATE_NAN, static_cast<int>(window.kernel.size()),
                                  window.kernel.data(), window.pads.data(), window.strides.data()),
      "cudnnSetPoolingNdDescriptor");

  const CudaBuffer src(pooled_image(workload)), dst{Image(problem.dst.bytes())};
  const auto forward = [&] {
    return cudnnPoolingForward(cudnn_handle(), pooling.get(), &kOne, x.get(), src.get(), &kZero,
                               y.get(), dst.get());
  };
  if (problem.is_forward()) return race(forward, dst);

  require<Unsupported>(forward() == CUDNN_STATUS_SUCCESS, "it has no kernel for the case");
  const CudaBuffer diff_dst(workload.image("diff_dst")), diff_src(workload.image("diff_src"));
  const auto backward = [&] {
    return cudnnPoolingBackward(cudnn_handle(), pooling.get(), &kOne, y.get(), dst.get(), y.get(),
                                diff_dst.get(), x.get(), src.get(), &kZero, x.get(),
                                diff_src.get());
  };
  return race(backward, diff_src);
}

PeerRun run_cudnn_reorder(const Workload& workload) {
  const ReorderProblem problem = reorder_problem(workload.test);
  require<Unsupported>(!problem.has_arithmetic(), "it has no scales or zero points");
  const auto x = cudnn_tensor(problem.src), y = cudnn_tensor(problem.dst);
  const CudaBuffer src(workload.image("src")), dst(workload.image("dst"));
  const auto transform = [&] {
    return cudnnTransformTensor(cudnn_handle(), &kOne, x.get(), src.get(), &kZero, y.get(),
                                dst.get());
  };
  return race(transform, dst);
}

const Registration kCudnnPool({"cuDNN", "pool", on_nvidia, run_cudnn_pool});
const Registration kCudnnReorder({"cuDNN", "reorder", on_nvidia, run_cudnn_reorder});

}  // namespace
}  // namespace kerncheck::bench
