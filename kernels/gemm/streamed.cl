// GEMM with TMA and wgmma, for aligned factors, each [entry, line, k]. A work-group takes tile
// after tile, and the copies run ahead into the next one while a tile is finished.
#include "gemm/epilogue.h"
#include "gemm/parts.h"
#include "gemm/slices.h"

typedef Result Job;

INLINE void finish_run(const Job* job, int row, int column, const sum* sums POST_PARAMETERS) {
  store_sums(job, row, column, sums POST_ARGUMENTS);
}

#define SLAB_LIMIT 32
#include "tile/tensor_map.h"
#include "tile/warp_tile.h"
#if DEFERS_STORES
#include "gemm/deferred_store.h"
#endif

// The first half of the warps share the panels of a, and the second half those of b.
#define HALF (WARPS_M * WARPS_N / 2)
#define A_SENDERS MIN(A_PANELS, HALF)
#define B_SENDERS MIN(B_PANELS, HALF)

typedef struct {
  TensorMap map;
  Grouping grouping;
  uint index;  // Of the tile that is being copied.
  int line, entry, k, k_end;
} Stream;

typedef struct {
  uint tiles;
  int m, n;
  Depth depth;
} Work;

INLINE BoxedTensor boxed(Side side, global const ushort* elements, View view, int entries,
                         int lines, int depth) {
  const int k = stored_depth(depth);
  const bool along_k = OF(side, ALONG_K);
  const BoxedTensor tensor = {
      elements + view.offset,
      {along_k ? k : lines, along_k ? lines : k, entries},
      {along_k ? view.stride[1] : view.stride[2], entries > 1 ? view.stride[0] : 8},
      {OF(side, PANEL), along_k ? OF(side, LINES) : TK}};
  return tensor;
}

INLINE void seek(Stream* stream, Side side, Work work, uint index) {
  const Tile tile = slice_at(index, work.m, work.n, work.depth);
  stream->index = index;
  stream->line = first_line(tile, side);
  stream->entry = entry_of(stream->grouping, batch_of(tile, work.depth));
  stream->k = tile.k_begin;
  stream->k_end = tile.k_end;
}

INLINE void copy_next(Stream* stream, Side side, Work work, local Chunk* stage,
                      local Arrivals* arrivals) {
  if (item_index() % WARP != 0 || stream->index >= work.tiles) return;
  expect_bytes(arrivals, OF(side, CHUNKS) / OF(side, SENDERS) * sizeof(Chunk));
  const bool along_k = OF(side, ALONG_K);
  const int k = stored_step(side, stream->k, work.depth.k);
  const int inner = along_k ? k : stream->line, outer = along_k ? stream->line : k;
  UNROLLED
  for (int turn = 0; turn < CEIL_DIV(OF_EITHER(PANELS), HALF); ++turn) {
    const int panel = turn * HALF + item_index() / WARP % HALF;
    if (turn > 0 && panel >= OF(side, PANELS)) continue;
    copy_box(stage + OF(side, START) + panel * panel_chunks(side), stream->map,
             inner + panel * OF(side, PANEL), outer, stream->entry, arrivals);
  }
  stream->k += TK;
  if (stream->k >= stream->k_end) seek(stream, side, work, stream->index + get_num_groups(0));
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void gemm_streamed(
    global const ushort* a, View a_view, Grouping a_grouping, global const ushort* b, View b_view,
    Grouping b_grouping, Depth depth, RESULT_PARAMETERS, int a_entries, int b_entries, uint tiles,
    global Chunk* maps) {
  local Chunk memory[STAGES * STAGE_CHUNKS + 64];
  local Slabs slabs;
  local Arrivals arrivals[STAGES];
  local Chunk* stages = align_for_swizzle(memory);
  const uint warp = item_index() / WARP;
  const Work work = {tiles, m, n, depth};

  const Side side = warp < HALF ? SIDE_A : SIDE_B;
  Stream stream = {.index = tiles};
  if (warp % HALF < OF(side, SENDERS)) {
    const BoxedTensor tensor = side == SIDE_A ? boxed(SIDE_A, a, a_view, a_entries, m, depth.k)
                                              : boxed(SIDE_B, b, b_view, b_entries, n, depth.k);
    stream.map = make_tensor_map(tensor, stages + (STAGES - 1) * STAGE_CHUNKS + 8 * warp,
                                 maps + 8 * (get_global_id(0) / WARP));
    stream.grouping = side == SIDE_A ? a_grouping : b_grouping;
    seek(&stream, side, work, get_group_id(0));
  }
  if (item_index() >= GROUP_SIZE - STAGES)
    open_arrivals(arrivals + GROUP_SIZE - 1 - item_index(), A_SENDERS + B_SENDERS);
  barrier(CLK_LOCAL_MEM_FENCE);
  ROLLED
  for (int stage = 0; stage < STAGES - 1; ++stage) {
    copy_next(&stream, side, work, stages + stage * STAGE_CHUNKS, arrivals + stage);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#if DEFERS_STORES
  Held held = {.slab = HELD_SLABS};
#endif
  uint oldest = 0, vacant = STAGES - 1, phase = 0;
  for (uint index = get_group_id(0); index < tiles; index += get_num_groups(0)) {
    const Tile tile = slice_at(index, m, n, depth);
    float sums[SUMS];
    clear_sums(sums);
    // An empty slice takes one turn too, on zeros from past the end of k.
    int k = tile.k_begin;
    do {
      await_arrivals(arrivals + oldest, phase);
      multiply_stage(sums, stages + oldest * STAGE_CHUNKS, tile, warp);
      AWAIT_WGMMA(1);
      barrier(CLK_LOCAL_MEM_FENCE);
      copy_next(&stream, side, work, stages + vacant * STAGE_CHUNKS, arrivals + vacant);
#if DEFERS_STORES
      if (held.slab < HELD_SLABS) store_slab(&held, c, c_view, m, n, &slabs);
#endif
      vacant = oldest;
      oldest = next_stage(oldest);
      phase ^= oldest == 0;
      k += TK;
    } while (k < tile.k_end);
    const Result result = RESULT_OF(tile.entry);
#if DEFERS_STORES
    while (held.slab < HELD_SLABS) store_slab(&held, c, c_view, m, n, &slabs);
    await_sums(sums);
    hold_results(&held, result, tile, sums POST_ARGUMENTS);
#else
    await_sums(sums);
    finish_sums(&result, tile, sums, &slabs POST_ARGUMENTS);
#endif
  }
#if DEFERS_STORES
  while (held.slab < HELD_SLABS) store_slab(&held, c, c_view, m, n, &slabs);
#endif
}
