// The loop for tensor cores, for f16 or bf16. Blocks of a and b stream through STAGES buffers of
// local memory, and WARPS_M x WARPS_N warps multiply them with mma.sync or wgmma.
#define SLAB_LIMIT 64
#include "tile/warp_tile.h"

// wgmma is still reading one stage while the next is multiplied.
#define STAGES_AHEAD (STAGES - 1 - WGMMA)

#define A_COPIES CEIL_DIV(A_CHUNKS, GROUP_SIZE)
#define B_COPIES CEIL_DIV(B_CHUNKS, GROUP_SIZE)
#define A_LOAD MIN(A_RUN, 8)
#define B_LOAD MIN(B_RUN, 8)
#define A_CURSORS (A_ALONG_K ? 1 : 8 / A_LOAD)
#define B_CURSORS (B_ALONG_K ? 1 : 8 / B_LOAD)

typedef union {
  Chunk stages[STAGES * STAGE_CHUNKS + (WGMMA ? 64 : 0)];
  Slabs slabs;
} TileMemory;

typedef struct {
  bool aligned;
  Cursor cursors[OF_EITHER(COPIES)][OF_EITHER(CURSORS)];
  global const ushort* next[OF_EITHER(COPIES)];  // Of a linear operand, as is `advance`.
  long advance;
} Reader;

INLINE void open_reader(Reader* reader, const Job* job, Side side, Tile tile) {
  reader->aligned = OF(side, LOAD) == 8 && (OF(side, WHOLE) || runs_are_aligned(job, side, 8));
  UNROLLED
  for (int copy = 0; copy < OF_EITHER(COPIES); ++copy) {
    UNROLLED
    for (int i = 0; i < OF_EITHER(CURSORS); ++i) {
      if (copy >= OF(side, COPIES) || i >= OF(side, CURSORS)) continue;
      const int line =
          first_line(tile, side) + place_of_packet(side, copy, 8).line + i * OF(side, LOAD);
      reader->cursors[copy][i] = cursor_at(job, side, line);
    }
  }
  if (!IS_LINEAR(side)) return;
  reader->advance = run_at(job, side, reader->cursors[0][0], TK).offset -
                    run_at(job, side, reader->cursors[0][0], 0).offset;
  UNROLLED
  for (int copy = 0; copy < OF_EITHER(COPIES); ++copy) {
    if (copy >= OF(side, COPIES)) continue;
    const int k = tile.k_begin + place_of_packet(side, copy, 8).k;
    reader->next[copy] = (global const ushort*)elements_of(job, side) +
                         run_at(job, side, reader->cursors[copy][0], k).offset;
  }
}

// The swizzle is linear in the bits of a chunk's number, so each turn adjusts the first by
// constants.
INLINE uint chunk_of_copy(Side side, int copy) {
  const Place first = place_of_packet(side, 0, 8), turn = place_for_item(side, 0, copy, 8);
  const uint change = chunk_at(side, turn.line, turn.k) - OF(side, START);
  return (chunk_at(side, first.line, first.k) ^ change % 64) + change / 64 * 64;
}

#if NVIDIA_SM >= 80
#define GATHERER INLINE
#else
#define GATHERER EMULATED
#endif

GATHERER Chunk gather_chunk(const Job* job, Side side, const Cursor* cursors, int k) {
  global const ushort* elements = elements_of(job, side);
  uint words[4] = {0, 0, 0, 0};
  UNROLLED
  for (int i = 0; i < 8; ++i) {
    const int part = i / OF(side, LOAD), within = i % OF(side, LOAD);
    const Run run = OF(side, ALONG_K) ? run_at(job, side, cursors[0], k + i - within)
                                      : run_at(job, side, cursors[part], k);
    const uint bits = within < run.count ? elements[run.offset + within * run.step] : 0;
    words[i / 2] |= bits << i % 2 * 16;
  }
  return (Chunk)(words[0], words[1], words[2], words[3]);
}

INLINE void copy_block(local Chunk* stage, const Reader* reader, const Job* job, Side side, int k) {
  if (reader->aligned) {
    UNROLLED
    for (int copy = 0; copy < OF_EITHER(COPIES); ++copy) {
      if (!has_packet(side, copy, 8)) continue;
      const Place place = place_of_packet(side, copy, 8);
      const Run run = run_at(job, side, reader->cursors[copy][0], k + place.k);
      local Chunk* to = stage + chunk_of_copy(side, copy);
      global const ushort* from = (global const ushort*)elements_of(job, side) + run.offset;
      if (OF(side, WHOLE)) {
        copy_whole_async(to, from, run.count > 0);
      } else {
        copy_async(to, from, clamp(run.count, 0, 8));
      }
    }
    return;
  }
  UNROLLED
  for (int copy = 0; copy < OF_EITHER(COPIES); ++copy) {
    if (!has_packet(side, copy, 8)) continue;
    const Place place = place_of_packet(side, copy, 8);
    stage[chunk_of_copy(side, copy)] = gather_chunk(job, side, reader->cursors[copy], k + place.k);
  }
}

INLINE void copy_next(local Chunk* stage, Reader* reader, const Job* job, Side side, int k,
                      bool is_last) {
  if (!IS_LINEAR(side) || is_last) {
    copy_block(stage, reader, job, side, k);
    return;
  }
  UNROLLED
  for (int copy = 0; copy < OF_EITHER(COPIES); ++copy) {
    if (!has_packet(side, copy, 8)) continue;
    copy_whole_async(stage + chunk_of_copy(side, copy), reader->next[copy], true);
    reader->next[copy] += reader->advance;
  }
}

// Copies the block that is `turn`-th in the order of work, if there is one.
INLINE void copy_stage(local Chunk* stage, Reader* a, Reader* b, const Job* job, Tile tile,
                       int turn, bool is_first_turn) {
  if (tile.k_begin + turn * TK < tile.k_end) {
    const int k = is_first_turn ? last_block(tile) : tile.k_begin + (turn - 1) * TK;
    copy_next(stage, a, job, SIDE_A, k, is_first_turn);
    copy_next(stage, b, job, SIDE_B, k, is_first_turn);
  }
  COMMIT_COPIES();
}

INLINE void multiply_tile(const Job* job, Tile tile, local TileMemory* memory POST_PARAMETERS) {
  local Chunk* stages = align_for_swizzle(memory->stages);
  const uint warp = item_index() / WARP;
  Reader a, b;
  open_reader(&a, job, SIDE_A, tile);
  open_reader(&b, job, SIDE_B, tile);
  ROLLED
  for (int stage = 0; stage < STAGES_AHEAD; ++stage) {
    copy_stage(stages + stage * STAGE_CHUNKS, &a, &b, job, tile, stage, stage == 0);
  }

  float sums[SUMS];
  clear_sums(sums);

  uint oldest = 0, vacant = STAGES_AHEAD;
  for (int turn = 0; tile.k_begin + turn * TK < tile.k_end; ++turn) {
    AWAIT_COPIES(STAGES_AHEAD - 1);
#if WGMMA
    PUBLISH_TO_WGMMA();
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply_stage(sums, stages + oldest * STAGE_CHUNKS, tile, warp);
    copy_stage(stages + vacant * STAGE_CHUNKS, &a, &b, job, tile, turn + STAGES_AHEAD, false);
    AWAIT_WGMMA(1);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    copy_stage(stages + vacant * STAGE_CHUNKS, &a, &b, job, tile, turn + STAGES_AHEAD, false);
    multiply_stage(sums, stages + oldest * STAGE_CHUNKS, tile, warp);
#endif
    oldest = next_stage(oldest);
    vacant = next_stage(vacant);
  }
  await_sums(sums);
  barrier(CLK_LOCAL_MEM_FENCE);
  finish_sums(job, tile, sums, &memory->slabs POST_ARGUMENTS);
}
