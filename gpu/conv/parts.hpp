#pragma once

#include "kerncheck/gpu/planning/streaming.hpp"
#include "kerncheck/reference/spec/conv/conv_problem.hpp"
#include "kerncheck/reference/spec/conv/winograd.hpp"

namespace kerncheck {

inline constexpr const char* kPreparedWeights = "prepared_weights";

/// A convolution's plan, in two parts.
struct ConvParts {
  Plan weights;         ///< From "weights" to kPreparedWeights. Empty if they are used as they are.
  TensorSpec prepared;  ///< What that part writes.
  Plan rest;
};

/// Appends the launches and scratch of `part`, with some buffers renamed. Scratch of one name is
/// shared.
void append_plan(Plan& plan, Plan part, const std::map<std::string, std::string>& names = {});

/// Plan::path, such as "fused/F(4x4,3x3)/f16". `form` is null for a direct kernel.
std::string conv_path(std::string_view kernel, const Winograd* form, const Window& window,
                      DType type);

inline ValueArgument divider(int64_t value) { return by_value(Divider(value)); }
/// A struct of 32-bit integers, and a struct of such structs.
ValueArgument int32_fields(const Shape& values);
ValueArgument joined_arguments(const std::vector<ValueArgument>& fields);

/// The knob's value in `knobs`, if it is there.
int64_t knob_or(const KnobValues& knobs, std::string_view name, int64_t otherwise);

/// How the elements along one dimension lie in memory.
struct Runs {
  int64_t step;       ///< Between neighbours.
  int64_t alignment;  ///< Divides every other term of an offset.
  int64_t longest;    ///< The power of two, up to 16, whose multiples start evenly spaced runs.
};

Runs runs_along(const TensorSpec& spec, int dim);
/// Whether the channels of [n, c, ...] are closer together in memory than its columns are.
bool is_channels_last(const TensorSpec& spec);

/// What kernels/conv/result.h needs to know.
struct ConvResult {
  TensorSpec dst;          ///< Of 3 to 5 dimensions.
  const TensorSpec* bias;  ///< Null for none.
  PostOps post;
};

ConvResult result_of(const ConvProblem& problem);
/// Adds RESULT_PARAMETERS, and defines what result.h needs but RESULT_RUN.
void add_result(LaunchBuilder& builder, ConvResult result, bool runs_along_channels);

}  // namespace kerncheck
