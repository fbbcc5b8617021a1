#pragma once

#include "kerncheck/gpu/planning/prepare.hpp"
#include "kerncheck/reference/spec/reorder_problem.hpp"

namespace kerncheck {

/// The reorder kernels and their knobs.
const std::vector<Schedule>& reorder_schedules();

/// Throws InvalidInput for a wrong problem or knob, and Unsupported if `config` cannot run it.
Plan plan_reorder(const ReorderProblem& problem, const DeviceInfo& device,
                  const Config& config = {});

/// Plans and builds, for a problem that will be enqueued many times.
inline Operation prepare_reorder(Context& context, const ReorderProblem& problem,
                                 const Config& config = {}) {
  return prepare(context, "reorder", problem, config, plan_reorder);
}

/// Enqueues one reorder and returns an event that covers it. `buffers` are named "src", "dst",
/// "src_scale" and "dst_scale". dst must overlap none of the others.
inline Event reorder(Context& context, cl_command_queue queue, const ReorderProblem& problem,
                     std::initializer_list<Binding> buffers,
                     std::span<const cl_event> wait_for = {}) {
  return enqueue_cached(prepare_reorder, context, queue, problem, buffers, wait_for);
}

}  // namespace kerncheck
