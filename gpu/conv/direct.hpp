#pragma once

#include "kerncheck/gpu/conv/parts.hpp"

namespace kerncheck {

/// "implicit_" and each tile loop's name, and "loops".
std::vector<Schedule> direct_schedules();
/// Those that can run the problem, the fastest first.
Names preferred_direct_schedules(const ConvProblem& problem, const DeviceInfo& device);
/// Whether the fastest of them runs on tensor cores.
bool has_tensor_cores(const ConvProblem& problem, const DeviceInfo& device);

/// With `prepares_weights`, the weights always pass through kPreparedWeights.
ConvParts plan_direct(const ConvProblem& problem, const DeviceInfo& device,
                      const Schedule& schedule, const KnobValues& knobs, bool prepares_weights);

}  // namespace kerncheck
