#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "kerncheck/harness/case/value.hpp"
#include "kerncheck/reference/spec/dtype.hpp"

namespace kerncheck::manifest {

struct ScalarType {
  std::string_view name;         ///< "u32".
  std::string_view opencl_name;  ///< "uint".
  int size;
  bool is_signed;
  std::optional<DType> float_type;
};

/// A scalar or vector type that a kernel can take by value.
struct ValueType {
  const ScalarType* scalar = nullptr;
  int lanes = 1;

  /// A vector of three takes the room of four.
  int size() const { return scalar->size * (lanes == 3 ? 4 : lanes); }
  std::string name() const;
  /// `number` as one lane holds it. Floats round. Throws InvalidInput if it does not fit.
  Value convert(const Value& number) const;
  void append_lane(const Value& number, std::vector<std::byte>& bytes) const;

  bool operator==(const ValueType&) const = default;
};

/// Every scalar and vector type of OpenCL C that can be an argument.
const std::vector<ValueType>& opencl_value_types();
/// By a name such as "f32", "uint" or "float4".
std::optional<ValueType> find_value_type(std::string_view name);
Names value_type_names();

/// As OpenCL C writes a double.
std::string c_literal(double real);

/// An integer or a real, as a real.
double as_real(const Value& number);

}  // namespace kerncheck::manifest
