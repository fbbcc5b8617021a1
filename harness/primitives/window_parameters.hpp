#pragma once

#include "kerncheck/harness/primitives/operand_parameters.hpp"
#include "kerncheck/reference/spec/window.hpp"

namespace kerncheck {

/// The parameters of one spatial axis.
struct AxisNames {
  const char* size;
  const char* kernel;
  const char* stride;
  const char* dilation;
  const char* pad_begin;
  const char* pad_end;
  const char* output;  ///< Derived.
};

inline constexpr AxisNames kAxisNames[kMaxWindowRank] = {
    {"d", "kd", "sd", "dil_d", "pad_front", "pad_back", "od"},
    {"h", "kh", "sh", "dil_h", "pad_top", "pad_bottom", "oh"},
    {"w", "kw", "sw", "dil_w", "pad_left", "pad_right", "ow"},
};

enum class WindowField : uint8_t { kernel, stride, dilation, pad_begin, pad_end, size };

/// Changes a row before it joins the table: its `draw` or `compiled_in`, say.
using WindowRowEditor = std::function<void(Parameter& row, WindowField field, const AxisNames&)>;

/// Appends `rank`, which is compiled in, and then each field for d, h and w, in the order of
/// WindowField. The sizes come last, so that they are drawn large enough for the window.
void add_window(Table& table, const WindowRowEditor& edit = {});

/// The last `rank` entries of kAxisNames.
std::span<const AxisNames> window_axes(int64_t rank);
WindowAxis window_axis_of(const Case& test, const AxisNames& axis);
Window window_of(const Case& test);
/// `leading`, then the input's spatial sizes.
Shape input_shape(const Case& test, Shape leading);
/// `leading`, then the result's spatial sizes. Throws InvalidInput.
Shape output_shape(const Case& test, Shape leading, bool ceil = false);
/// od, oh and ow, for Primitive::derived. An axis that the rank lacks has the size 1.
Values output_size_values(const Case& test, bool ceil = false);

/// Sets `rank`, the window, and the sizes from the last dimensions of `input`. For importers.
void set_window(Case& test, const Window& window, const Shape& input);

}  // namespace kerncheck
