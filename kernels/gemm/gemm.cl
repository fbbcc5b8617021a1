// GEMM on any of the tile loops. Both operands arrive as [entry, line, k].
#include "gemm/epilogue.h"
#include "gemm/parts.h"
#include "gemm/slices.h"

typedef struct {
  global const void* elements;
  View view;
  long first;  // The offset of the entry.
  int lines;
} Matrix;

typedef struct {
  Matrix a, b;
  int k;
  Result result;
} Job;

typedef struct {
  long offset;
  int count;  // Along k: the line's length, or 0 if there is no such line. Else: the lines left.
} Cursor;

INLINE const Matrix* matrix_of(const Job* job, Side side) {
  return side == SIDE_A ? &job->a : &job->b;
}

INLINE long offset_along(const Job* job, Side side, int dim, int index) {
  if (IS_LINEAR(side) && OF(side, RUN) > 1 && dim == (OF(side, ALONG_K) ? 2 : 1)) return index;
  return side == SIDE_A ? A_AT(job->a.view, dim, index) : B_AT(job->b.view, dim, index);
}

INLINE long run_step(const Job* job, Side side) {
  return matrix_of(job, side)->view.stride[OF(side, ALONG_K) ? 2 : 1];
}

INLINE global const void* elements_of(const Job* job, Side side) {
  return matrix_of(job, side)->elements;
}

INLINE Cursor cursor_at(const Job* job, Side side, int line) {
  // Sums of lines past the end are dropped, so they may as well read the first line.
  if (IS_LINEAR(side) && line >= matrix_of(job, side)->lines) line = 0;
  const int left = matrix_of(job, side)->lines - line;
  const Cursor cursor = {matrix_of(job, side)->first + offset_along(job, side, 1, line),
                         !OF(side, ALONG_K) ? left
                         : left > 0         ? job->k
                                            : 0};
  return cursor;
}

INLINE Run run_at(const Job* job, Side side, Cursor cursor, int k) {
  const Run run = {cursor.offset + offset_along(job, side, 2, stored_step(side, k, job->k)),
                   run_step(job, side),
                   OF(side, ALONG_K) ? cursor.count - k
                   : k < job->k      ? cursor.count
                                     : 0};
  return run;
}

INLINE bool runs_are_aligned(const Job* job, Side side, int length) {
  const Matrix* matrix = matrix_of(job, side);
  const long between_runs = matrix->view.stride[OF(side, ALONG_K) ? 1 : 2];
  return run_step(job, side) == 1 && ((matrix->first | between_runs) & (length - 1)) == 0;
}

INLINE void finish_run(const Job* job, int row, int column, const sum* sums POST_PARAMETERS) {
  store_sums(&job->result, row, column, sums POST_ARGUMENTS);
}

#include "tile/multiply.h"

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void gemm(
    global const void* a, View a_view, Grouping a_grouping, global const void* b, View b_view,
    Grouping b_grouping, Depth depth, RESULT_PARAMETERS) {
  local TileMemory memory;
  const Tile tile = slice_at(get_group_id(0), m, n, depth);
  const uint batch = batch_of(tile, depth);
  const Job job = {{a, a_view, OFFSET1(A, a_view, entry_of(a_grouping, batch)), m},
                   {b, b_view, OFFSET1(B, b_view, entry_of(b_grouping, batch)), n},
                   depth.k,
                   RESULT_OF(tile.entry)};
  multiply_tile(&job, tile, &memory POST_ARGUMENTS);
}
