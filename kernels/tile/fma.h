// Products by plain multiply-adds, for tile/tiled.h.
typedef sum Total;

// A warp is a patch of 4 x 8 work-items in pairs, for which NVIDIA's local memory merges the most
// reads.
INLINE uint item_across(Side side) {
  const uint pair = MIN(WM, 2), patch = MIN(WN, 8), id = item_index(), strip = id / pair / patch;
  return side == SIDE_A ? strip % (WM / pair) * pair + id % pair
                        : strip / (WM / pair) * patch + id / pair % patch;
}

// The work-item's elements at `k + step`.
INLINE void read_owned(sum* values, const Reader* reader, const Job* job, Side side,
                       local const sum* block, int k, int step) {
  UNROLLED
  for (int i = 0; i < OF_EITHER(OWNED); ++i) {
    if (i >= OF(side, OWNED)) continue;
    const uint at = start_of_step(side, step) + owned_line(side, reader->item, i);
    if (!OF(side, STAGED)) {
      const Run run = run_at(job, side, reader->cursors[i], k + step);
      values[i] = read_element(elements_of(job, side), side, run, 0);
    } else if (OF(side, VECTOR) < 4 || sizeof(sum) > 4) {
      values[i] = block[at];
    } else if (i % 4 == 0) {
      const sum4 four = *(local const sum4*)(block + at);
      values[i] = four.s0, values[i + 1] = four.s1, values[i + 2] = four.s2,
      values[i + 3] = four.s3;
    }
  }
}

// Back and forth, so that each product shares an operand with the one before and a GPU reads fewer
// registers.
INLINE void add_products(sum sums[A_OWNED][B_OWNED], const sum* a, const sum* b) {
  const int sweep = BY_COLUMN ? A_OWNED : B_OWNED;
  UNROLLED
  for (int outer = 0; outer < A_OWNED * B_OWNED / sweep; ++outer) {
    UNROLLED
    for (int turn = 0; turn < sweep; ++turn) {
      const int inner = outer % 2 && !ON_CPU ? sweep - 1 - turn : turn;
      const int i = BY_COLUMN ? inner : outer, j = BY_COLUMN ? outer : inner;
      sums[i][j] += a[i] * b[j];
    }
  }
}

INLINE void multiply_blocks(Total sums[A_OWNED][B_OWNED], const Reader* a, const Reader* b,
                            const Job* job, local const sum* a_block, local const sum* b_block,
                            int k) {
  ROLLED
  for (int first = 0; first < TK; first += UNROLL) {
    UNROLLED
    for (int step = 0; step < UNROLL; ++step) {
      sum a_values[A_OWNED], b_values[B_OWNED];
      read_owned(a_values, a, job, SIDE_A, a_block, k, first + step);
      read_owned(b_values, b, job, SIDE_B, b_block, k, first + step);
      add_products(sums, a_values, b_values);
    }
  }
}
