#include "blas_call.hpp"

#include <algorithm>

#include "kerncheck/harness/primitives/gemm.hpp"

namespace kerncheck::bench {
namespace {

BlasCall::Matrix column_major(const std::string& operand, const TensorSpec& spec) {
  const Layout& layout = spec.layout;
  require<Unsupported>(!layout.is_blocked() && layout.offset == 0, "a blocked layout or an offset");
  const bool transposed = layout.stride(1) != 1 || layout.stride(2) < spec.shape[1];
  require<Unsupported>(!transposed || layout.stride(2) == 1, "no dimension with stride 1");
  return {operand, transposed, static_cast<int>(layout.stride(transposed ? 1 : 2)),
          spec.shape[0] > 1 ? layout.stride(0) : 0};
}

}  // namespace

BlasCall::BlasCall(const Workload& workload, std::initializer_list<DType> types) {
  const GemmProblem problem = gemm_problem(workload.test);
  type = problem.c.dtype;
  require<Unsupported>(
      std::ranges::count(types, type) > 0 && problem.a.dtype == type && problem.b.dtype == type,
      "these types");
  const auto is_plain = [&](int64_t group) { return group == 1 || problem.entries(group) == 1; };
  require<Unsupported>(problem.bias_op == BiasOp::none && problem.post.empty() &&
                           is_plain(problem.group_a) && is_plain(problem.group_b),
                       "a bias, post-ops or groups");
  batch = static_cast<int>(problem.batch());
  m = static_cast<int>(problem.m());
  n = static_cast<int>(problem.n());
  k = static_cast<int>(problem.k());
  alpha = static_cast<float>(problem.alpha);
  beta = static_cast<float>(problem.beta);
  a = column_major("a", problem.a);
  b = column_major("b", problem.b);
  c = column_major("c", problem.c);
  if (!c.transposed) return;
  std::swap(a, b);
  std::swap(m, n);
  for (Matrix* matrix : {&a, &b, &c}) matrix->transposed = !matrix->transposed;
}

}  // namespace kerncheck::bench
