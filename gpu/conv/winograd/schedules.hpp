#pragma once

#include "kerncheck/gpu/conv/winograd/transforms.hpp"

namespace kerncheck {

/// "staged_" and the name of each GEMM kernel for f32 and f64.
std::vector<Schedule> staged_schedules();
Names preferred_staged_schedules(const DeviceInfo& device);
ConvParts plan_staged(const WinogradStages& stages, const DeviceInfo& device,
                      const Schedule& schedule, const KnobValues& knobs);

/// The layout tags of a staged plan's transformed input and of its sums, both [n, E, T, c]. Empty
/// for any other plan.
Names staged_layouts(const Plan& plan);

const Schedule& fused_schedule();
ConvParts plan_fused(const WinogradStages& stages, const DeviceInfo& device,
                     const KnobValues& knobs);

}  // namespace kerncheck
