// The blocks that the CPU's loop multiplies, and how they are packed from any layout. A block of b
// stays in the second cache, and a few rows of a in the first.
#include "common/shuffle.h"

#define STRIP_COLUMNS (NV * VN)
#define PADDED_ROWS (CEIL_DIV(TM, MR) * MR)
// Rows of a that are packed together: one strip, or as few as hold whole runs across the rows.
#define PANEL_ROWS (A_ALONG_K ? MR : MR % 3 ? 16 : 48)
#define IN_PANEL(row, step) (A_ALONG_K ? (row)*TK + (step) : (step)*PANEL_ROWS + (row))
// Elements that are read together.
#define A_LOAD MIN(A_RUN, MIN(A_ALONG_K ? TK : TM, 16))
#define B_LOAD MIN(B_RUN, B_ALONG_K ? MIN(TK, 16) : VN)

typedef PASTE(SUM, VN) Vector;

typedef struct {
  Vector sums[PADDED_ROWS][TN / VN];
  Vector b[TN / STRIP_COLUMNS][TK][NV];
  sum a[PANEL_ROWS * TK];
} TileMemory;

// Blocks are too narrow for the hardware to see them coming.
INLINE void expect_run(const Job* job, Side side, Run run) {
  if (OF(side, LOAD) > 1) EXPECT_ACCESS(address_of(job, side, run));
}

// Copies a run, to elements `stride` apart.
INLINE void pack_run(local sum* restrict to, int stride, const Job* job, Side side, Run run) {
  global const void* restrict elements = elements_of(job, side);
  const Run whole = {run.offset, run.step, OF(side, LOAD)}, dense = {run.offset, 1, whole.count};
  if (run.count < whole.count) {
    ROLLED
    for (int i = 0; i < whole.count; ++i) to[i * stride] = read_element(elements, side, run, i);
  } else if (stride == 1 && run.step == 1) {
    for (int i = 0; i < whole.count; ++i) to[i] = read_element(elements, side, dense, i);
  } else {
    for (int i = 0; i < whole.count; ++i) to[i * stride] = read_element(elements, side, whole, i);
  }
}

INLINE Vector vector_of_b(const Job* job, long offset) {
  const Run dense = {offset, 1, VN};
  Vector vector;
  VECTORISED(VN)
  for (int i = 0; i < VN; ++i) {
    ((sum*)&vector)[i] = read_element(elements_of(job, SIDE_B), SIDE_B, dense, i);
  }
  return vector;
}

// Packs a run along k from each of VN columns, in vectors if the memory is dense either way.
INLINE void pack_columns(local Vector* to, const Job* job, const Cursor* cursors, int k) {
  if (B_LOAD == 1) {
    ROLLED
    for (int j = 0; j < VN; ++j) {
      pack_run((local sum*)to + j, STRIP_COLUMNS, job, SIDE_B, run_at(job, SIDE_B, cursors[j], k));
    }
    return;
  }
  Run runs[VN];
  bool are_whole = true, are_neighbours = true;
  ROLLED
  for (int j = 0; j < VN; ++j) {
    runs[j] = run_at(job, SIDE_B, cursors[j], k);
    are_whole &= runs[j].count >= B_LOAD;
    are_neighbours &= runs[j].offset == runs[0].offset + j;
    if (runs[j].step == 1) expect_run(job, SIDE_B, run_at(job, SIDE_B, cursors[j], k + TK));
  }
  if (are_whole && are_neighbours) {
    ROLLED
    for (int i = 0; i < B_LOAD; ++i)
      to[i * NV] = vector_of_b(job, runs[0].offset + i * runs[0].step);
    return;
  }
#if HAS_SHUFFLES && VN >= 8 && B_LOAD >= VN
  if (are_whole && runs[0].step == 1) {
    ROLLED
    for (int first = 0; first < B_LOAD; first += VN) {
      Vector square[VN];
      ROLLED
      for (int j = 0; j < VN; ++j) square[j] = vector_of_b(job, runs[j].offset + first);
      TRANSPOSE(square, VN)
      for (int i = 0; i < VN; ++i) to[(first + i) * NV] = square[i];
    }
    return;
  }
#endif
  ROLLED
  for (int j = 0; j < VN; ++j) pack_run((local sum*)to + j, STRIP_COLUMNS, job, SIDE_B, runs[j]);
}

INLINE void pack_b(local TileMemory* memory, const Job* job, const Cursor* cursors, int columns,
                   int k, int depth) {
  const int outer_end = B_ALONG_K ? columns : depth, inner_end = B_ALONG_K ? depth : columns;
  for (int outer = 0; outer < outer_end; outer += B_ALONG_K ? VN : 1) {
    for (int inner = 0; inner < inner_end; inner += B_LOAD) {
      const uint column = B_ALONG_K ? outer : inner, step = B_ALONG_K ? inner : outer;
      local sum* to = (local sum*)memory->b[column / STRIP_COLUMNS][step] + column % STRIP_COLUMNS;
#if B_ALONG_K
      pack_columns((local Vector*)to, job, cursors + column, k + step);
#else
      pack_run(to, 1, job, SIDE_B, run_at(job, SIDE_B, cursors[column], k + step));
      expect_run(job, SIDE_B, run_at(job, SIDE_B, cursors[column], k + step + 8));
#endif
    }
  }
}

INLINE void pack_a(local TileMemory* memory, const Job* job, const Cursor* cursors, int rows, int k,
                   int depth) {
  ROLLED
  for (int step = 0; step < depth; step += A_ALONG_K ? A_LOAD : 1) {
    ROLLED
    for (int row = 0; row < rows; row += A_ALONG_K ? 1 : A_LOAD) {
      pack_run(memory->a + IN_PANEL(row, step), 1, job, SIDE_A,
               run_at(job, SIDE_A, cursors[row], k + step));
      expect_run(job, SIDE_A, run_at(job, SIDE_A, cursors[row + PANEL_ROWS], k + step));
    }
  }
}
