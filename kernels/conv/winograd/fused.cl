// A whole Winograd convolution but for the filter transform. A work-group of ITEMS work-items takes
// TILES tiles and FILTERS output channels. It transforms DEPTH input channels at a time into local
// memory, and multiplies them by the transformed filters[oc / RF, E, ic, RF].
//
// A task is one element of RT tiles and RF filters. Its sums stay with one work-item, until they
// pass through local memory, one of the RT tiles in each round, to the output transform.
#include "conv/winograd/from_image.h"
#include "conv/winograd/to_image.h"

#define TILE_SETS (TILES / RT)
#define FILTER_SETS (FILTERS / RF)
#define TASKS (ELEMENTS * FILTER_SETS * TILE_SETS)
#define OWN_TASKS ((TASKS + ITEMS - 1) / ITEMS)

typedef VECTOR(RF) Sums;

typedef union __attribute__((aligned(64))) {
  // Lanes are stored whole. Without them, the tiles of a task are adjacent, and are read whole.
  Lanes by_tile[ELEMENTS][TILES][DEPTH / CHANNELS];
  real by_channel[ELEMENTS][DEPTH][TILES];
  Sums sums[ELEMENTS][TILE_SETS][FILTER_SETS];
} Shared;

typedef struct {
  uint element, filter_set, tile_set;
} Task;

INLINE uint task_number(int own) { return (uint)get_local_id(0) + own * ITEMS; }

INLINE Task task_of(uint number) {
  const Task task = {number / (TILE_SETS * FILTER_SETS), number / TILE_SETS % FILTER_SETS,
                     number % TILE_SETS};
  return task;
}

// Neighbouring tiles belong to different tasks, so that each round of results is contiguous.
INLINE uint slot_of_tile(uint tile) { return tile % TILE_SETS * RT + tile / TILE_SETS; }

INLINE void stage_inputs(local Shared* shared, const Source* source, const Frame* frame,
                         const Tiles* tiles, int first_tile, int first_channel) {
  ROLLED
  for (uint i = get_local_id(0); i < TILES * DEPTH / CHANNELS; i += ITEMS) {
    const uint tile = i % TILES, set = i / TILES;
    const int channel = first_channel + set * CHANNELS;
    if (channel >= source->channels) break;
    // Tiles past the last repeat it, and their results are dropped.
    const TilePlace place = place_of_tile(tiles, min(first_tile + (int)tile, tiles->count - 1));
    Lanes transformed[ELEMENTS];
    transform_patch(transformed, source, frame, place, channel);
    UNROLLED
    for (int e = 0; e < ELEMENTS; ++e) {
#if CHANNELS > 1
      shared->by_tile[e][slot_of_tile(tile)][set].all = transformed[e].all;
#else
      shared->by_channel[e][set][slot_of_tile(tile)] = transformed[e].all;
#endif
    }
  }
}

INLINE void multiply(Sums* totals, local const Shared* shared, global const Sums* filters,
                     Task task, int depth) {
  Sums sums[RT];
#pragma unroll
  for (int r = 0; r < RT; ++r) sums[r] = totals[r];
#pragma unroll 4
  for (int k = 0; k < depth; ++k) {
    const Sums filter = filters[k];
#pragma unroll
    for (int r = 0; r < RT; ++r) {
      const uint slot = task.tile_set * RT + r;
      sums[r] +=
          filter * (CHANNELS > 1 ? ((local const real*)shared->by_tile[task.element][slot])[k]
                                 : shared->by_channel[task.element][k][slot]);
    }
  }
#pragma unroll
  for (int r = 0; r < RT; ++r) totals[r] = sums[r];
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void winograd_fused(
    SOURCE_PARAMETERS, Frame frame, Tiles tiles, global const Sums* filters, int ic, int oc,
    RESULT_PARAMETERS) {
  local Shared shared;
  const uint across = (oc + FILTERS - 1) / FILTERS;
  const int first_tile = (uint)get_group_id(0) / across * TILES;
  const int first_filter = (uint)get_group_id(0) % across * FILTERS;
  const Source source = SOURCE(ic);
  const Result result = RESULT;

  Sums totals[OWN_TASKS][RT];
  UNROLLED
  for (int i = 0; i < OWN_TASKS * RT; ++i) totals[i / RT][i % RT] = 0;

  for (int channel = 0; channel < ic; channel += DEPTH) {
    stage_inputs(&shared, &source, &frame, &tiles, first_tile, channel);
    barrier(CLK_LOCAL_MEM_FENCE);
    SMALL_ON_CPU
    for (int own = 0; own < OWN_TASKS; ++own) {
      const Task task = task_of(task_number(own));
      const int filter = first_filter + task.filter_set * RF;
      if (task_number(own) >= TASKS || filter >= oc) continue;
      const long strip = ((long)(filter / RF) * ELEMENTS + task.element) * ic + channel;
      multiply(totals[own], &shared, filters + strip, task, min(DEPTH, ic - channel));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // Rolled, so that the output transform is compiled once.
  ROLLED
  for (int round = 0; round < RT; ++round) {
    SMALL_ON_CPU
    for (int own = 0; own < OWN_TASKS; ++own) {
      if (task_number(own) >= TASKS) continue;
      const Task task = task_of(task_number(own));
      shared.sums[task.element][task.tile_set][task.filter_set] = totals[own][ON_CPU ? round : 0];
      // Registers cannot be indexed by the round, so on a GPU the sums move up a place.
      UNROLLED
      for (int r = 1; r < (ON_CPU ? 0 : RT); ++r) totals[own][r - 1] = totals[own][r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED
    for (uint i = get_local_id(0); i < TILE_SETS * FILTERS / CHANNELS; i += ITEMS) {
      const uint tile_set = i % TILE_SETS, set = i / TILE_SETS;
      const int tile = first_tile + round * TILE_SETS + tile_set;
      const int filter = first_filter + set * CHANNELS;
      if (tile >= tiles.count || filter >= oc) continue;
      Lanes transformed[ELEMENTS];
      UNROLLED
      for (int e = 0; e < ELEMENTS; ++e) {
        transformed[e].all = ((local const Lanes*)shared.sums[e][tile_set])[set].all;
      }
      finish_tile(&result, transformed, &tiles, place_of_tile(&tiles, tile), filter,
                  oc POST_ARGUMENTS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
