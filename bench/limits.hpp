#pragma once

#include "peer.hpp"

namespace kerncheck::bench {

/// What the device can do at best, measured in this run.
struct Limits {
  explicit Limits(Context& context);

  /// The time that arithmetic or memory traffic alone would take, whichever is longer.
  double least_seconds(const Workload& workload) const;

  double f32_flops;
  double tensor_flops;           ///< For f16 and bf16. From the data sheet's ratio to f32.
  double copy_bytes_per_second;  ///< Reads plus writes.
};

}  // namespace kerncheck::bench
