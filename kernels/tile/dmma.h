// Products on NVIDIA's f64 tensor cores, for tile/tiled.h, as inline PTX and as a portable
// emulation. They are as fast as the f32 units on paper, and need far fewer reads to keep them
// busy.
//
// A warp is 8 x 4 work-items, and multiplies 16 x 4 by 4 x 8 elements in one instruction. Which
// lines and steps those are is free, so they are chosen to be vectors in local memory.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Total;

#define WARP 32
#define LANE_STEPS (TK / 4)

INLINE uint item_across(Side side) {
  const uint warp = item_index() / WARP, lane = item_index() % WARP;
  return side == SIDE_A ? warp % WARPS_M * 8 + lane / 4 : warp / WARPS_M * 4 + lane % 4;
}

// A lane supplies all of its own rows of a, and of b one half of each vector that work-item
// lane / 8 of its row owns.
#define A_SUPPLIED A_OWNED
#define B_SUPPLIED (B_OWNED / 2)
#define A_PIECE VM
#define B_PIECE (VN / 2)

INLINE uint supplied_at(Side side, uint item, uint lane, int step, int i) {
  const uint line = side == SIDE_A ? owned_line(side, item, i)
                                   : owned_line(side, item / 4 * 4 + lane / 8, i / B_PIECE * VN) +
                                         lane / 4 % 2 * B_PIECE + i % B_PIECE;
  return start_of_step(side, lane % 4 * LANE_STEPS) + start_of_step(side, step) + line;
}

// The column of a work-item's sums that takes the first or the second result of b's j-th value.
INLINE int column_of(int j, int second) {
  return j / B_PIECE * VN + second * B_PIECE + j % B_PIECE;
}

#if NVIDIA_SM >= 90

#if REAL_IS_DOUBLE
#define STAGED_TYPE f64
#else
#define STAGED_TYPE f32
#endif

INLINE void read_supplied(double* values, Side side, uint item, local const sum* block, int step) {
  typedef PACKET(STAGED_TYPE, A_PIECE) PieceOfA;
  typedef PACKET(STAGED_TYPE, B_PIECE) PieceOfB;
  PieceOfA of_a;
  PieceOfB of_b;
  UNROLLED
  for (int i = 0; i < OF_EITHER(SUPPLIED); ++i) {
    if (i >= OF(side, SUPPLIED)) continue;
    local const sum* piece = block + supplied_at(side, item, item_index() % WARP, step, i);
    if (side == SIDE_A && i % A_PIECE == 0) of_a = *(local const PieceOfA*)piece;
    if (side == SIDE_B && i % B_PIECE == 0) of_b = *(local const PieceOfB*)piece;
    values[i] = side == SIDE_A ? of_a.bits[i % A_PIECE] : of_b.bits[i % B_PIECE];
  }
}

INLINE void multiply_blocks(Total sums[A_OWNED][B_OWNED], const Reader* a, const Reader* b,
                            const Job* job, local const sum* a_block, local const sum* b_block,
                            int k) {
  UNROLLED
  for (int step = 0; step < LANE_STEPS; ++step) {
    double of_a[A_SUPPLIED], of_b[B_SUPPLIED];
    read_supplied(of_a, SIDE_A, a->item, a_block, step);
    read_supplied(of_b, SIDE_B, b->item, b_block, step);
    UNROLLED
    for (int pair = 0; pair < A_SUPPLIED / 2 * B_SUPPLIED; ++pair) {
      const int i = pair / B_SUPPLIED * 2, j = pair % B_SUPPLIED;
      const int first = column_of(j, 0), second = column_of(j, 1);
      __asm__ volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
          "{%0,%1,%2,%3};"
          : "+d"(sums[i][first]), "+d"(sums[i][second]), "+d"(sums[i + 1][first]),
            "+d"(sums[i + 1][second])
          : "d"(of_a[i]), "d"(of_a[i + 1]), "d"(of_b[j]));
    }
  }
}

#else

// Each work-item reads for itself what the instruction would take from the other lanes.
INLINE void multiply_blocks(Total sums[A_OWNED][B_OWNED], const Reader* a, const Reader* b,
                            const Job* job, local const sum* a_block, local const sum* b_block,
                            int k) {
  const uint lane = item_index() % WARP;
  ROLLED
  for (int term = 0; term < TK; ++term) {
    const int step = term / 4, quarter = term % 4;
    double row[B_OWNED];
    for (int j = 0; j < B_OWNED; ++j) {
      const uint supplier = (lane % 4 * 2 + j % 2) * 4 + quarter;
      row[column_of(j / 2, j % 2)] = b_block[supplied_at(SIDE_B, b->item, supplier, step, j / 2)];
    }
    for (int i = 0; i < A_OWNED; ++i) {
      const double value = a_block[supplied_at(SIDE_A, a->item, lane / 4 * 4 + quarter, step, i)];
      for (int j = 0; j < B_OWNED; ++j) sums[i][j] += value * row[j];
    }
  }
}

#endif
