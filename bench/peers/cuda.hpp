#pragma once

#include "peer.hpp"

namespace kerncheck::bench {

/// Throws std::runtime_error for a status of CUDA, cuBLAS or cuDNN other than success.
template <class Status>
void check_cuda(Status status, std::string_view call) {
  require<std::runtime_error>(status == Status{}, "{} failed with {}", call,
                              static_cast<int>(status));
}

/// Device memory that starts as a copy of an image.
class CudaBuffer {
 public:
  explicit CudaBuffer(const Image& contents);

  void* get() const { return memory_.get(); }
  Image read() const;

 private:
  std::shared_ptr<void> memory_;
  size_t bytes_;
};

/// The median time of a call that enqueues work on the default stream, by the device's clock. All
/// of the call's launches are queued before the first can start.
double cuda_seconds(const std::function<void()>& call);

}  // namespace kerncheck::bench
