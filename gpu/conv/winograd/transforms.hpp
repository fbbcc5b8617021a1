#pragma once

#include "kerncheck/gpu/conv/parts.hpp"
#include "kerncheck/reference/spec/conv/winograd_stage_problem.hpp"

namespace kerncheck {

/// The most elements of a transformed tile along one axis that the kernels hold in registers.
inline constexpr int64_t kMostKernelSize = 8;

const Knob& channels_knob();
/// The CHANNELS that `knobs` force, or the device's. Throws Unsupported if a tile does not fit.
int64_t choose_channels(const KnobValues& knobs, const WinogradStageProblem& stage, DType compute,
                        const DeviceInfo& device);

/// Some of a stage's tiles, in row-major order over all images.
struct TileRange {
  int64_t first;
  int64_t count;
};

TileRange all_tiles(const WinogradStageProblem& stage);

/// The three stages of a convolution of rank 2. The transformed tensors are plain.
struct WinogradStages {
  WinogradStages(const ConvProblem& problem, const Winograd& form);

  DType compute;
  WinogradStageProblem filter;
  WinogradStageProblem input;
  WinogradStageProblem output;
};

/// Whether a transform's work-items should run along the channels of this image, and not its tiles.
bool channels_are_inner(const TensorSpec& image, int64_t channels);

/// The host's half of kernels/conv/winograd/from_image.h: adds SOURCE_PARAMETERS, Frame and Tiles.
void add_forward(LaunchBuilder& builder, const WinogradStageProblem& stage, DType compute,
                 int64_t channels, TileRange range);
/// That of to_image.h: adds RESULT_PARAMETERS.
void add_backward(LaunchBuilder& builder, const WinogradStageProblem& stage, DType compute,
                  int64_t channels, const DeviceInfo& device);

/// One stage, whose transformed tensor is in the buffer `transformed`.
Launch transform_launch(const WinogradStageProblem& stage, const std::string& transformed,
                        DType compute, int64_t channels, TileRange range, const DeviceInfo& device);

}  // namespace kerncheck
