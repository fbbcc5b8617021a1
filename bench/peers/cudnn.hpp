#pragma once

#include <cudnn.h>

#include "cuda.hpp"
#include "symmetric_window.hpp"

namespace kerncheck::bench {

template <class Object>
std::shared_ptr<Object> created(cudnnStatus_t (*create)(Object**),
                                cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  check_cuda(create(&object), "creating a cuDNN object");
  return {object, destroy};
}

inline cudnnHandle_t cudnn_handle() {
  static auto* const handle = [] {
    cudnnHandle_t fresh = nullptr;
    check_cuda(cudnnCreate(&fresh), "cudnnCreate");
    return fresh;
  }();
  return handle;
}

inline cudnnDataType_t cudnn_type(DType type) {
  require<Unsupported>(type == DType::f32 || type == DType::f16 || type == DType::bf16,
                       "only f32, f16 and bf16 are compared");
  return type == DType::f32   ? CUDNN_DATA_FLOAT
         : type == DType::f16 ? CUDNN_DATA_HALF
                              : CUDNN_DATA_BFLOAT16;
}

inline auto cudnn_tensor(const TensorSpec& spec) {
  require<Unsupported>(spec.rank() >= 4 && !spec.layout.is_blocked() && spec.layout.offset == 0 &&
                           spec.layout.span() <= INT32_MAX,
                       "it takes strided tensors of four or more dimensions");
  const std::vector<int> sizes(spec.shape.begin(), spec.shape.end());
  std::vector<int> strides(sizes.size());
  for (int dim = 0; dim < spec.rank(); ++dim)
    strides[dim] = static_cast<int>(spec.layout.stride(dim));
  auto tensor = created(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check_cuda(cudnnSetTensorNdDescriptor(tensor.get(), cudnn_type(spec.dtype), spec.rank(),
                                        sizes.data(), strides.data()),
             "cudnnSetTensorNdDescriptor");
  return tensor;
}

}  // namespace kerncheck::bench
