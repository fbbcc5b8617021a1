#include "cudnn.hpp"
#include "kerncheck/harness/primitives/conv/conv.hpp"

namespace kerncheck::bench {
namespace {

PeerRun run_cudnn_conv(const Workload& workload) {
  const ConvProblem problem = conv_problem(workload.test);
  const DType type = problem.src.dtype;
  const bool is_nhwc = problem.src != TensorSpec(type, problem.src.shape);
  const char* tag = is_nhwc ? "axb" : "x";
  const cudnnTensorFormat_t format = is_nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  require<Unsupported>(!problem.with_bias && problem.post.empty() &&
                           problem.src == TensorSpec(type, problem.src.shape, tag) &&
                           problem.dst == TensorSpec(type, problem.dst.shape, tag) &&
                           problem.weights == TensorSpec(type, problem.weights.shape, tag) &&
                           problem.window.size() > 1,
                       "it takes one type and one layout, NCHW or NHWC, with no bias or post-op");
  const auto x = cudnn_tensor(problem.src), y = cudnn_tensor(problem.dst);
  const std::vector<int> filter_sizes(problem.weights.shape.begin(), problem.weights.shape.end());
  const auto w = created(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  check_cuda(cudnnSetFilterNdDescriptor(w.get(), cudnn_type(type), format, problem.weights.rank(),
                                        filter_sizes.data()),
             "cudnnSetFilterNdDescriptor");

  const SymmetricWindow window(problem.window, problem.src.shape, problem.dst.shape);
  const auto conv = created(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  check_cuda(cudnnSetConvolutionNdDescriptor(conv.get(), static_cast<int>(window.pads.size()),
                                             window.pads.data(), window.strides.data(),
                                             window.dilations.data(), CUDNN_CROSS_CORRELATION,
                                             CUDNN_DATA_FLOAT),
             "cudnnSetConvolutionNdDescriptor");
  check_cuda(cudnnSetConvolutionGroupCount(conv.get(), static_cast<int>(problem.groups)),
             "cudnnSetConvolutionGroupCount");
  // Equal precision: FMA_MATH turns TF32 off.
  check_cuda(cudnnSetConvolutionMathType(
                 conv.get(), type == DType::f32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH),
             "cudnnSetConvolutionMathType");

  const CudaBuffer src(workload.image("src")), weights(workload.image("weights")),
      dst(workload.image("dst"));

  // Every algorithm is timed as our kernel is, and the fastest counts.
  std::optional<PeerRun> best;
  for (int number = 0; number < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++number) {
    constexpr size_t kLargestWorkspace = size_t{2} << 30;
    const auto algorithm = static_cast<cudnnConvolutionFwdAlgo_t>(number);
    size_t bytes = 0;
    if (cudnnGetConvolutionForwardWorkspaceSize(cudnn_handle(), x.get(), w.get(), conv.get(),
                                                y.get(), algorithm,
                                                &bytes) != CUDNN_STATUS_SUCCESS ||
        bytes > kLargestWorkspace) {
      continue;
    }
    const CudaBuffer workspace{Image(bytes + 1)};
    const float one = 1, zero = 0;
    const auto convolve = [&] {
      return cudnnConvolutionForward(cudnn_handle(), &one, x.get(), src.get(), w.get(),
                                     weights.get(), conv.get(), algorithm, workspace.get(), bytes,
                                     &zero, y.get(), dst.get());
    };
    if (convolve() != CUDNN_STATUS_SUCCESS) continue;
    const double seconds = cuda_seconds([&] { check_cuda(convolve(), "cudnnConvolutionForward"); });
    if (!best || seconds < best->seconds) best = {seconds, dst.read()};
  }
  if (!best) fail<Unsupported>("it has no algorithm for the case");
  return std::move(*best);
}

const Registration kCudnn({"cuDNN", "conv", on_nvidia, run_cudnn_conv});

}  // namespace
}  // namespace kerncheck::bench
