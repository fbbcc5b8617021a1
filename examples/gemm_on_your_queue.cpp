// Multiplies two matrices, adds a bias and applies ReLU, on an application's own queue and buffers.
#include <iostream>

#include "kerncheck/gpu/gemm.hpp"

namespace kc = kerncheck;

int main() try {
  // The application's own OpenCL objects. Any binding will do.
  cl_device_id device = kc::select_device();
  cl_context own = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const kc::Queue queue(clCreateCommandQueue(own, device, 0, nullptr));
  const auto upload = [&](std::vector<float> values) {
    return kc::Buffer(clCreateBuffer(own, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                                     values.data(), nullptr));
  };
  const kc::Buffer a = upload({1, 2, 3, -4, -5, -6}), b = upload({1, 0, 0, 1, 1, 1});
  const kc::Buffer bias = upload({10, 20}), c = upload({0, 0, 0, 0});

  kc::Context context(queue.get());  // Keep it: it holds the built programs.
  const kc::GemmProblem problem{.a = {kc::DType::f32, {1, 2, 3}},
                                .b = {kc::DType::f32, {1, 3, 2}},
                                .c = {kc::DType::f32, {1, 2, 2}},
                                .bias = {kc::DType::f32, {2}},
                                .bias_op = kc::BiasOp::row,
                                .post = {{kc::PostKind::relu}}};
  const kc::Event done =
      kc::gemm(context, queue.get(), problem,
               {{"a", a.get()}, {"b", b.get()}, {"bias", bias.get()}, {"c", c.get()}});

  std::array<float, 4> result{};
  cl_event after = done.get();
  kc::check_cl(clEnqueueReadBuffer(queue.get(), c.get(), CL_TRUE, 0, sizeof result, result.data(),
                                   1, &after, nullptr),
               "clEnqueueReadBuffer");
  clReleaseContext(own);
  for (const float value : result) std::cout << value << ' ';  // 14 25 0 9
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
