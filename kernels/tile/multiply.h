// The tile loop that the host chose. Each defines TileMemory, for the kernel to declare as local,
// and
//
//   void multiply_tile(const Job*, Tile, local TileMemory* POST_PARAMETERS)
//
// which every work-item of a group of GROUP_SIZE calls.
#include "tile/tile.h"

INLINE global const char* address_of(const Job* job, Side side, Run run) {
  const int size = side == SIDE_A ? sizeof(RAW(A_TYPE)) : sizeof(RAW(B_TYPE));
  return (global const char*)elements_of(job, side) + run.offset * size;
}

#if defined(LOOP_TILED) || defined(LOOP_DMMA)
#include "tile/tiled.h"
#elif defined(LOOP_CPU)
#include "tile/cpu.h"
#elif defined(LOOP_MMA)
#include "tile/mma.h"
#endif
