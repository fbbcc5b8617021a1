#pragma once

#include "kerncheck/harness/primitives/window_parameters.hpp"

// The rows and generators that convolution shares with its stages.
namespace kerncheck {

/// Draws `kh`, `kw`, `tile_h` or `tile_w`, which must be drawn in that order, so that together they
/// usually make a row of winograd_table, and each row is about as likely as any other.
int64_t draw_winograd_size(const Case& test, std::string_view name, Draw& draw);

/// `points`, drawn to suit the tiles.
Parameter points_parameter();

/// Drawn in a floating-point type, or like the operand `like`, and in the layouts that networks
/// use.
OperandRow conv_operand(std::string name, std::function<int(const Case&)> rank,
                        const std::string& like = {});
/// Appends `with_bias`, the bias, and the post-ops.
void add_bias_and_post_ops(Table& table, std::function<int(const Case&)> rank);

}  // namespace kerncheck
