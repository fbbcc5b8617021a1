// The vocabulary of the tile loops, which multiply a[m, k] by b[k, n] one TM x TN tile at a time.
// The host's half is gpu/tile/tiling.hpp, and gemm/gemm.cl shows the use.
//
// A line is a row of a or a column of b. A run is neighbouring elements of one operand: along k if
// its X_ALONG_K is 1, and else across lines. A run is at most X_RUN long, and starts at a multiple
// of its length. A kernel includes this file, defines the following, and includes tile/multiply.h.
//
//   Job      What the hooks need to know.
//   Cursor   What is worth working out only once for a line.
//   global const void* elements_of(const Job*, Side)
//   Cursor cursor_at(const Job*, Side, int line)     The line may be past the end.
//   Run run_at(const Job*, Side, Cursor, int k)      So may k.
//   bool runs_are_aligned(const Job*, Side, int length)
//       Whether all runs of that length have step 1 and an offset that is a multiple of it.
//       Not asked if X_WHOLE is set, which promises that, and that each run is whole or empty.
//       X_WHOLE of 2 also promises that offsets are linear in k, and that lines past the end can
//       be read. Most blocks then cost one addition for each run.
//   void finish_run(const Job*, int row, int column, const sum* sums POST_PARAMETERS)
//       Takes RESULT_RUN sums of one row, any of which may lie outside the result.
#include "tile/side.h"
#include "tile/sum.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))

#define OF_EITHER(NAME) MAX(A_##NAME, B_##NAME)
#define A_LINES TM
#define B_LINES TN
#define IS_LINEAR(side) (OF(side, WHOLE) == 2)

typedef struct {
  long offset;  // Of the first element.
  long step;
  int count;  // Elements past this many are zero, and are not read. It may be negative or large.
} Run;

INLINE sum read_element(global const void* elements, Side side, Run run, int i) {
  if (i >= run.count) return 0;
  const long at = run.offset + i * run.step;
  return side == SIDE_A ? TO_SUM(A_TYPE, ((global const RAW(A_TYPE)*)elements)[at])
                        : TO_SUM(B_TYPE, ((global const RAW(B_TYPE)*)elements)[at]);
}

// A work-group's share of the work.
typedef struct {
  uint entry;  // Which of the launch's independent products.
  int row, column;
  int rows, columns;   // How much of the tile is inside the result.
  int k_begin, k_end;  // Multiples of TK, but for the end of the whole sum.
} Tile;

// Division is slow on a GPU, and most launches need few.
INLINE uint quotient(uint value, uint divisor) {
  if (value < divisor) return 0;
  if (popcount(divisor) == 1) return value >> (31 - clz(divisor));
  return value / divisor;
}

// A CPU's runtime deals out neighbouring work-groups together, so its `count` tiles share `size`
// evenly, in multiples of `grain`. None is empty, since none is longer than `most`.
INLINE int tile_length(uint size, uint count, int most, int grain) {
#ifdef LOOP_CPU
  return min(most, (int)CEIL_DIV(CEIL_DIV(size, count), grain) * grain);
#else
  return most;
#endif
}

// Work-groups walk down bands of a few tile rows, so that those that run together share operands.
INLINE Tile tile_at(uint group, int m, int n, int k) {
  const uint band_height = 8, down = CEIL_DIV((uint)m, TM), across = CEIL_DIV((uint)n, TN);
  Tile tile;
  tile.entry = quotient(group, down * across);
  const uint index = group - tile.entry * down * across;
  const uint top = quotient(index, band_height * across) * band_height;
  const uint height = min(band_height, down - top), in_band = index - top * across;
  const uint left = quotient(in_band, height);
  const int rows = tile_length(m, down, TM, 16), columns = tile_length(n, across, TN, 32);
  tile.row = (top + in_band - left * height) * rows;
  tile.column = left * columns;
  tile.rows = min(rows, m - tile.row);
  tile.columns = min(columns, n - tile.column);
  tile.k_begin = 0;
  tile.k_end = k;
  return tile;
}

INLINE Tile locate_tile(int m, int n, int k) { return tile_at(get_group_id(0), m, n, k); }

INLINE int first_line(Tile tile, Side side) { return side == SIDE_A ? tile.row : tile.column; }

// A place in an operand's block of lines x TK elements.
typedef struct {
  int line, k;
} Place;

INLINE uint item_index(void) { return (uint)get_local_id(0) % GROUP_SIZE; }

// A block is cut into packets in memory order, and they are dealt out to the work-items in turns.
INLINE bool has_packet(Side side, int turn, int length) {
  const int packets = OF(side, LINES) * TK / length;
  return turn * GROUP_SIZE < packets && (packets >= GROUP_SIZE || item_index() < packets);
}

// All sizes are powers of two, so a turn's share adds on without a carry, and as a constant.
INLINE Place place_for_item(Side side, uint item, int turn, int length) {
  const uint per_row = (OF(side, ALONG_K) ? TK : OF(side, LINES)) / length;
  const int inner = ((int)(item % per_row) + turn * GROUP_SIZE % (int)per_row) * length;
  const int outer = (int)(item / per_row) + turn * GROUP_SIZE / (int)per_row;
  const Place place = {OF(side, ALONG_K) ? outer : inner, OF(side, ALONG_K) ? inner : outer};
  return place;
}

INLINE Place place_of_packet(Side side, int turn, int length) {
  // pocl 3.1 and 7.1 can take `has_packet` for uniform, so a spare item must find a real packet
  // too.
  const uint packets = MAX(OF(side, LINES) * TK / length, 1);
  return place_for_item(side, ON_CPU ? item_index() % packets : item_index(), turn, length);
}

// The loops take the last block first, since only it can be ragged.
INLINE int last_block(Tile tile) {
  return tile.k_begin + max(tile.k_end - tile.k_begin - 1, 0) / TK * TK;
}
