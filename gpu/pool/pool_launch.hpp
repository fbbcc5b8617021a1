#pragma once

#include "kerncheck/gpu/planning/streaming.hpp"
#include "kerncheck/reference/spec/pool_problem.hpp"

namespace kerncheck {

/// What one work-item reads and writes.
struct PoolTile {
  int64_t lanes = 1;   ///< Consecutive channels.
  int64_t height = 1;  ///< Rows and columns of the result.
  int64_t width = 1;
  int64_t in_columns = 1;  ///< Adjacent columns in a packet, where there is one lane.
  int64_t out_columns = 1;
  bool is_swept = false;  ///< The kernel loops over the lanes, and moves single elements.
};

/// The host's half of kernels/pool/geometry.h, which all pooling kernels share.
class PoolLaunch {
 public:
  enum Dim : uint8_t { kN, kC, kD, kH, kW };

  PoolLaunch(const PoolProblem& problem, const DeviceInfo& device);

  /// With d, h and w. The planes of a global window are folded into rows where they are dense.
  const PoolProblem& problem() const { return problem_; }
  const DeviceInfo& device() const { return device_; }
  const TensorSpec& in() const { return problem_.is_forward() ? problem_.src : problem_.dst; }
  const TensorSpec& out() const { return problem_.is_forward() ? problem_.dst : problem_.src; }
  const WindowAxis& window(Dim dim) const { return problem_.window[dim - kD]; }
  DType compute() const { return compute_type(problem_.operands()); }
  /// Whether channels are closer together than columns.
  bool has_inner_channels() const { return has_inner_channels_; }

  /// The most channels, up to `most`, that every tensor can move as a packet. Without inner
  /// channels, a packet is gathered from several planes.
  int64_t lanes(int64_t most) const;
  /// The most channels that are adjacent in every tensor, in groups of the same size.
  int64_t adjacent_channels() const;
  /// As `lanes`, for columns of src, and for columns of dst and the indices.
  int64_t src_columns(int64_t most) const;
  int64_t dst_columns(int64_t most) const;

  int64_t items(const PoolTile& tile) const;
  /// A launch from the file of a family of kernels, for the problem's direction, with
  /// POOL_PARAMETERS added.
  LaunchBuilder start(const std::string& family, const PoolTile& tile) const;

 private:
  int64_t packet_length(const TensorSpec& spec, Dim dim, int64_t most) const;
  void add_tensor(LaunchBuilder& builder, const std::string& macro, const char* buffer,
                  const TensorSpec& spec, int64_t pack) const;
  ValueArgument geometry(const PoolTile& tile) const;

  PoolProblem problem_;
  const DeviceInfo& device_;
  bool has_depth_;
  bool has_inner_channels_;
};

}  // namespace kerncheck
