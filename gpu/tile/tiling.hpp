#pragma once

#include "kerncheck/gpu/planning/launch_builder.hpp"

namespace kerncheck {

/// What the tile loops of kernels/tile/ need to know about a matrix product.
struct TileProblem {
  /// What the kernel's hooks promise of an operand, for faster code: X_WHOLE in tile/tile.h.
  enum class Promise : uint8_t { none, whole_runs, linear_whole_runs };

  struct Operand {
    DType dtype = DType::f32;
    bool along_k = true;  ///< Runs go along k, and not across rows of a or columns of b.
    int64_t run = 16;     ///< The longest run that the kernel's hook describes: a power of two.
    Promise promise = Promise::none;
  };

  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t entries = 1;  ///< Independent products in the launch.
  Operand a;
  Operand b;
  DType compute = DType::f32;
  int64_t result_run = 8;    ///< How many results of a row can be stored together, as a hint.
  bool streamed = false;     ///< The kernel feeds the loop "mma" by TMA, as gemm/streamed.cl does.
  bool may_split_k = false;  ///< The caller fills the device by splitting k if tiles are few.

  bool has_integer_sums() const { return !info(a.dtype).is_float; }
};

/// The loops "tiled", "cpu", "mma" and "dmma", with their knobs.
const std::vector<Schedule>& tile_schedules();

/// The names of the loops that can run the problem, the fastest on this device first.
std::vector<std::string> preferred_tile_loops(const TileProblem& problem, const DeviceInfo& device);

inline constexpr int64_t kMostSlices = 64;

/// How many work-groups of gemm/streamed.cl fit a multiprocessor together.
int64_t streamed_groups_per_unit(const KnobValues& knobs);

struct TileLoop;

/// A tile loop with all of its knobs settled: the host's half of kernels/tile/tile.h.
class Tiling {
 public:
  /// Knobs in `forced` that the loop does not have are ignored. Throws Unsupported.
  Tiling(std::string_view loop, const KnobValues& forced, const TileProblem& problem,
         const DeviceInfo& device);

  const TileProblem& problem() const { return problem_; }
  const KnobValues& knobs() const { return knobs_; }
  /// The loop's name, or "wgmma" or "tma".
  std::string path() const;
  Numerics numerics() const;
  /// Work-groups for one product.
  int64_t tiles() const;
  int64_t group_size() const;
  /// Into how many slices k is best split, if the problem allows it.
  int64_t slices() const { return slices_; }

  /// Defines what the loop needs but A_TYPE and B_TYPE, and launches it for so many products.
  Launch finish(LaunchBuilder& builder, int64_t entries) const;

 private:
  const TileLoop* loop_;
  TileProblem problem_;
  KnobValues knobs_;
  bool flushes_subnormals_;
  bool is_nvidia_;
  int64_t slices_;
};

}  // namespace kerncheck
