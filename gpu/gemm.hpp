#pragma once

#include "kerncheck/gpu/planning/prepare.hpp"
#include "kerncheck/reference/spec/gemm_problem.hpp"

namespace kerncheck {

/// The GEMM kernels and their knobs.
const std::vector<Schedule>& gemm_schedules();

/// Throws InvalidInput for a wrong problem or knob, and Unsupported if `config` cannot run it.
Plan plan_gemm(const GemmProblem& problem, const DeviceInfo& device, const Config& config = {});

/// Plans and builds, for a problem that will be enqueued many times.
inline Operation prepare_gemm(Context& context, const GemmProblem& problem,
                              const Config& config = {}) {
  return prepare(context, "gemm", problem, config, plan_gemm);
}

/// Enqueues one GEMM and returns an event that covers all of it. `buffers` are named "a", "b", "c",
/// "bias", "post0" and so on.
inline Event gemm(Context& context, cl_command_queue queue, const GemmProblem& problem,
                  std::initializer_list<Binding> buffers, std::span<const cl_event> wait_for = {}) {
  return enqueue_cached(prepare_gemm, context, queue, problem, buffers, wait_for);
}

}  // namespace kerncheck
