#pragma once

#include "kerncheck/gpu/planning/prepare.hpp"
#include "kerncheck/reference/spec/pool_problem.hpp"

namespace kerncheck {

/// The pooling kernels and their knobs.
const std::vector<Schedule>& pool_schedules();

/// Throws InvalidInput for a wrong problem or knob, and Unsupported if `config` cannot run it.
Plan plan_pool(const PoolProblem& problem, const DeviceInfo& device, const Config& config = {});

/// Plans and builds, for a problem that will be enqueued many times.
inline Operation prepare_pool(Context& context, const PoolProblem& problem,
                              const Config& config = {}) {
  return prepare(context, "pool", problem, config, plan_pool);
}

/// Enqueues one pooling and returns an event that covers all of it. `buffers` are named "src",
/// "dst", "indices", "post0" and so on; or backward, "diff_dst", "indices" and "diff_src". A result
/// must overlap no other operand.
inline Event pool(Context& context, cl_command_queue queue, const PoolProblem& problem,
                  std::initializer_list<Binding> buffers, std::span<const cl_event> wait_for = {}) {
  return enqueue_cached(prepare_pool, context, queue, problem, buffers, wait_for);
}

}  // namespace kerncheck
