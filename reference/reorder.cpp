#include "kerncheck/reference/reorder.hpp"

#include "kerncheck/reference/arithmetic.hpp"

namespace kerncheck {
namespace {

class ReorderReference {
 public:
  ReorderReference(const ReorderProblem& problem, const Tensors& inputs, const Numerics& numerics)
      : problem_(problem),
        math_(compute_type(problem.operands()), numerics),
        src_(inputs.at("src")),
        old_dst_(problem.sum_scale != 0 ? &inputs.at("dst") : nullptr),
        src_scale_(problem.src_scale ? &inputs.at("src_scale") : nullptr),
        dst_scale_(problem.dst_scale ? &inputs.at("dst_scale") : nullptr),
        sum_scale_(round_to(compute_type(problem.operands()), problem.sum_scale)) {}

  void operator()(int64_t first, std::span<Estimate> out) const {
    std::vector<double> values(out.size());
    src_.read(first, values);
    const bool copies = problem_.is_plain_copy();
    const bool computes = problem_.has_arithmetic() || math_.numerics().intermediate;
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      out[i] = copies     ? Estimate::exactly(values[i])
               : computes ? compute(values[i], first + i)
                          : math_.load(values[i]);
    }
  }

 private:
  double scale_at(const Tensor* scale, int64_t position) const {
    return scale != nullptr ? broadcast_value(*scale, src_.shape(), position) : 1;
  }

  // The formula multiplied out, as a sum of up to five terms. That admits every way of folding the
  // scales and zero points together.
  Estimate compute(double value, int64_t position) const {
    const double old = old_dst_ != nullptr ? (*old_dst_)[position] : 0;
    const double src_scale = scale_at(src_scale_, position);
    const double dst_scale = scale_at(dst_scale_, position);
    Sum sum;
    sum.add(value);
    if (problem_.src_zero != 0) sum.add(-static_cast<double>(problem_.src_zero));
    sum.scale(src_scale);
    if (old_dst_ != nullptr) {
      sum.add(old, sum_scale_);
      if (problem_.sum_zero != 0) sum.add(problem_.sum_zero, -sum_scale_);
    }
    sum.divide(dst_scale);
    if (problem_.dst_zero != 0 && !problem_.rounds_before_zero()) sum.add(problem_.dst_zero);

    // In f64, the reference itself can overflow where a fused multiply-add does not.
    const bool overflowed = !std::isfinite(sum.value) && std::isfinite(value) &&
                            std::isfinite(old) && std::isfinite(src_scale) && dst_scale != 0 &&
                            !std::isnan(dst_scale);
    Estimate result = overflowed ? Estimate::anything(sum.value) : math_.sum(sum);
    // A scale's error is shared by many elements, so no statistics apply.
    result.sigma = Estimate{}.sigma;
    if (!problem_.rounds_before_zero()) return result;
    result = math_.rounded(result);
    for (double* field : {&result.value, &result.low, &result.high})
      *field = std::nearbyint(*field);
    return math_.add(result, math_.load(problem_.dst_zero));
  }

  ReorderProblem problem_;
  Arithmetic math_;
  const Tensor& src_;
  const Tensor* old_dst_;
  const Tensor* src_scale_;
  const Tensor* dst_scale_;
  double sum_scale_;
};

}  // namespace

Expected reorder_reference(const ReorderProblem& problem, const Tensors& inputs,
                           const Numerics& numerics) {
  problem.validate();
  return {.operand = "dst",
          .dtype = problem.dst.dtype,
          .shape = problem.dst.shape,
          .estimate = ReorderReference(problem, inputs, numerics),
          .saturate = problem.saturate && !problem.is_plain_copy(),
          .bit_exact = problem.is_plain_copy()};
}

}  // namespace kerncheck
