// Large and global windows: TEAM work-items share each, and merge their results in local memory.
// Neighbouring work-items read neighbouring memory: they are one team if rows are dense, and else
// the same member of different teams.
#include "pool/window.h"

#define TEAMS (GROUP / TEAM)
#define MEMBER_STEP (IN_HAS_DENSE_ROWS ? 1 : TEAMS)

// `team_width` members share a row of the window. It is a power of two.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pool_cooperative_forward(
    KERNEL_PARAMETERS, int team_width) {
  local Partial shares[LANES][GROUP];
  pool = specialised(pool);
  const uint own = get_local_id(0), member = own / MEMBER_STEP % TEAM;
  const item_t item =
      (item_t)get_group_id(0) * TEAMS + (IN_HAS_DENSE_ROWS ? own / TEAM : own % TEAMS);
  const Place at = place_of(pool, min(item, (item_t)pool.items - 1));

  Partial results[LANES];
  const int width_bits = 31 - clz(team_width);
  reduce_window(results, at, member >> width_bits, TEAM >> width_bits, member & (team_width - 1),
                team_width, in, in_view, pool);
  UNROLLED
  for (int lane = 0; lane < LANES; ++lane) shares[lane][own] = results[lane];
  UNROLLED
  for (int active = TEAM / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < active) {
      UNROLLED
      for (int lane = 0; lane < LANES; ++lane) {
        shares[lane][own] = merge(shares[lane][own], shares[lane][own + active * MEMBER_STEP]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (member == 0 && item < pool.items) {
    UNROLLED
    for (int lane = 0; lane < LANES; ++lane) results[lane] = shares[lane][own];
    store_results(results, at, 0, POOL_ARGUMENTS);
  }
}
