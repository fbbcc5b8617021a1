// Direct convolution as a matrix product on any of the tile loops, with a product for each group.
// One side's lines are output positions and the other's are filters. k counts taps, and within a
// tap the group's channels, padded so that no run crosses into the next tap. The CPU's loop goes
// through all taps for each run of channels instead, while what they share is in its cache.
#include "conv/geometry.h"
#include "tile/tile.h"

// The result's runs lie along its rows, so what is innermost in dst gives the columns.
#define PATCH_SIDE (RUN_ALONG_CHANNELS ? SIDE_A : SIDE_B)

#define FILTER_SIDE (RUN_ALONG_CHANNELS ? SIDE_B : SIDE_A)

// Offsets within src and the weights. 32-bit arithmetic wraps only for taps that are not read.
#if OFFSETS_ARE_NARROW
typedef uint offset_t;
#else
typedef ulong offset_t;
#endif

// How the runs of one tensor lie in memory.
typedef struct {
  long step;
  long alignment;  // Divides the offset of every run.
} Runs;

typedef struct {
  global const void *src, *weights;
  View src_view, weights_view;
  Runs src_runs, weights_runs;
  Geometry geometry;
  Extents outputs, taps;
  Extents stored;  // As `outputs`, but with rows joined where dst has no gap between them.
  Divider channels_of_tap;
  int group;
  Result result;
} Job;

typedef struct {
  offset_t offset;
  int z, y, x;   // Where a position's window starts.
  int channels;  // 0 if there is no such line.
} Cursor;

INLINE global const void* elements_of(const Job* job, Side side) {
  return side == PATCH_SIDE ? job->src : job->weights;
}

INLINE offset_t pixel_offset(const Job* job, int z, int y, int x) {
  return (RANK > 2 ? SRC_AT(job->src_view, 2, z) : 0) +
         (RANK > 1 ? SRC_AT(job->src_view, 3, y) : 0) + SRC_AT(job->src_view, 4, x);
}

INLINE Cursor cursor_at(const Job* job, Side side, int line) {
  const Geometry* geometry = &job->geometry;
  const int lines = side == PATCH_SIDE ? geometry->positions : geometry->group_oc;
  Cursor cursor = {0, 0, 0, 0, line < lines ? geometry->group_ic : 0};
  line = min(line, lines - 1);
  if (side != PATCH_SIDE) {
    cursor.offset = OFFSET1(WEIGHTS, job->weights_view, job->group * lines + line);
    return cursor;
  }
  const Point at = point_at(line, 0, &job->outputs);
  cursor.z = window_start(geometry->d, at.z);
  cursor.y = window_start(geometry->h, at.y);
  cursor.x = window_start(geometry->w, at.x);
  cursor.offset = OFFSET1(SRC, job->src_view, at.image);
  if (PIXELS_ARE_PLAIN) cursor.offset += pixel_offset(job, cursor.z, cursor.y, cursor.x);
  return cursor;
}

INLINE Run run_at(const Job* job, Side side, Cursor cursor, int k) {
  const Geometry* geometry = &job->geometry;
  uint tap_index = k;
  int channel = take_digit(&tap_index, job->channels_of_tap);
  // The "image" of this point counts the passes over all taps.
  const Point tap = point_at(tap_index, 0, &job->taps);
#ifdef LOOP_CPU
  channel += tap.image * job->channels_of_tap.divisor;
  const int count = cursor.channels - channel;
#else
  const int count = tap.image == 0 ? cursor.channels - channel : 0;
#endif
  if (side != PATCH_SIDE) {
    const View* view = &job->weights_view;
    const offset_t offset =
        IS_LINEAR(FILTER_SIDE)
            ? k
            : OFFSET5(WEIGHTS, *view, 0, channel, tap.z, tap.y, tap.x) - view->offset;
    const Run run = {cursor.offset + offset, job->weights_runs.step, count};
    return run;
  }
  const int dz = tap.z * geometry->d.dilation, dy = tap.y * geometry->h.dilation;
  const int dx = tap.x * geometry->w.dilation;
  const int z = cursor.z + dz, y = cursor.y + dy, x = cursor.x + dx;
  const bool inside = (RANK < 3 || is_inside(geometry->d, z)) &
                      (RANK < 2 || is_inside(geometry->h, y)) & is_inside(geometry->w, x);
  const offset_t offset =
      SRC_AT(job->src_view, 1, job->group * geometry->group_ic + channel) +
      (PIXELS_ARE_PLAIN ? pixel_offset(job, dz, dy, dx) : pixel_offset(job, z, y, x));
  const Run run = {cursor.offset + offset, job->src_runs.step, inside ? count : 0};
  return run;
}

INLINE bool runs_are_aligned(const Job* job, Side side, int length) {
  const Runs runs = side == PATCH_SIDE ? job->src_runs : job->weights_runs;
  return runs.step == 1 && (runs.alignment & (length - 1)) == 0;
}

INLINE void finish_run(const Job* job, int row, int column, const sum* sums POST_PARAMETERS) {
  const int position = RUN_ALONG_CHANNELS ? row : column;
  const int filter = RUN_ALONG_CHANNELS ? column : row;
  const int positions = job->geometry.positions, filters = job->geometry.group_oc;
  if (position >= positions || filter >= filters) return;
  const Point first = point_at(position, job->group * filters + filter, &job->stored);
  if (RUN_ALONG_CHANNELS) {
    store_run(&job->result, sums, 1, first, filters - filter POST_ARGUMENTS);
    return;
  }
  if (first.x + RESULT_RUN <= job->stored.w.divisor &&
      try_store_run(&job->result, sums, 1, first POST_ARGUMENTS)) {
    return;
  }
  SMALL_ON_CPU
  for (int i = 0; i < RESULT_RUN; ++i) {
    if (i >= positions - position) continue;
    store_element(&job->result, sums[i],
                  point_at(position + i, first.channel, &job->stored) POST_ARGUMENTS);
  }
}

#include "tile/multiply.h"

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void implicit_gemm(
    global const void* src, View src_view, global const void* weights, View weights_view,
    Geometry geometry, Extents outputs, Extents taps, Extents stored, Runs src_runs,
    Runs weights_runs, Divider channels_of_tap, int k, RESULT_PARAMETERS) {
  local TileMemory memory;
  const Tile tile = RUN_ALONG_CHANNELS ? locate_tile(geometry.positions, geometry.group_oc, k)
                                       : locate_tile(geometry.group_oc, geometry.positions, k);
  const Job job = {src,     weights, src_view, weights_view,    src_runs,   weights_runs, geometry,
                   outputs, taps,    stored,   channels_of_tap, tile.entry, RESULT};
  multiply_tile(&job, tile, &memory POST_ARGUMENTS);
}
