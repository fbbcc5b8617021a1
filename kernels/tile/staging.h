// How the loops "tiled" and "dmma" share out a tile, and bring its blocks through registers into
// local memory.

#define A_STAGED STAGE_A
#define B_STAGED STAGE_B
#define A_ITEMS WM
#define B_ITEMS WN
#define A_VECTOR VM
#define B_VECTOR VN
#define A_OWNED (TM / WM)
#define B_OWNED (TN / WN)

// Elements in one load from global memory, and loads by one work-item for each block.
#define A_LOAD MIN(MIN(VA, A_RUN), A_ALONG_K ? TK : TM)
#define B_LOAD MIN(MIN(VB, B_RUN), B_ALONG_K ? TK : TN)
#define A_LOADS CEIL_DIV(TM* TK / A_LOAD, GROUP_SIZE)
#define B_LOADS CEIL_DIV(TN* TK / B_LOAD, GROUP_SIZE)
#define A_CURSORS (STAGE_A ? A_LOADS : A_OWNED)
#define B_CURSORS (STAGE_B ? B_LOADS : B_OWNED)

// Local memory holds [k][line], with a gap after every X_STEPS steps of k that spreads them over
// the banks: for stores that transpose, and for the lanes of a tensor core, which read different
// steps.
#ifdef LOOP_DMMA
#define A_STEPS MIN(TK / 4, 4)
#define B_STEPS A_STEPS
#define A_GAP (128 * A_STEPS / TK / (int)sizeof(sum))
#define B_GAP A_GAP
#else
#define A_STEPS A_LOAD
#define B_STEPS B_LOAD
#define A_GAP (!A_ALONG_K ? 0 : A_LOAD < 4 ? 4 : MAX(4, 32 * A_LOAD / TK % 32))
#define B_GAP (!B_ALONG_K ? 0 : B_LOAD < 4 ? 4 : MAX(4, 32 * B_LOAD / TK % 32))
#endif
#define A_BLOCK (STAGE_A ? TK * TM + TK / A_STEPS * A_GAP : 0)
#define B_BLOCK (STAGE_B ? TK * TN + TK / B_STEPS * B_GAP : 0)

typedef struct __attribute__((aligned(16))) {
  sum blocks[MAX(BUFFERS * (A_BLOCK + B_BLOCK), 1)];
} TileMemory;

typedef PACKET(A_TYPE, A_LOAD) PacketOfA;
typedef PACKET(B_TYPE, B_LOAD) PacketOfB;

// One operand, as one work-item sees it.
typedef struct {
  uint item;  // The work-item's position across the operand's lines.
  bool aligned;
  Cursor cursors[OF_EITHER(CURSORS)];
  global const char* next[OF_EITHER(LOADS)];  // Of a linear operand, as is `advance`.
  long advance;
  sum fetched[OF_EITHER(LOADS)][OF_EITHER(LOAD)];
} Reader;

// The line of the tile that is the work-item's i-th.
INLINE uint owned_line(Side side, uint item, uint i) {
  const uint vector = OF(side, VECTOR);
  return STRIDED ? (i / vector * OF(side, ITEMS) + item) * vector + i % vector
                 : item * OF(side, OWNED) + i;
}

INLINE uint start_of_step(Side side, uint step) {
  return step * OF(side, LINES) + step / OF(side, STEPS) * OF(side, GAP);
}

INLINE bool has_load(Side side, int load) {
  return OF(side, STAGED) && has_packet(side, load, OF(side, LOAD));
}

INLINE void open_reader(Reader* reader, const Job* job, Side side, Tile tile, uint item) {
  reader->item = item;
  reader->aligned = runs_are_aligned(job, side, OF(side, LOAD));
  UNROLLED
  for (int i = 0; i < OF_EITHER(CURSORS); ++i) {
    if (i >= OF(side, CURSORS)) continue;
    const uint line = OF(side, STAGED) ? place_of_packet(side, i, OF(side, LOAD)).line
                                       : owned_line(side, item, i);
    reader->cursors[i] = cursor_at(job, side, first_line(tile, side) + line);
  }
  if (!IS_LINEAR(side)) return;
  reader->advance = address_of(job, side, run_at(job, side, reader->cursors[0], TK)) -
                    address_of(job, side, run_at(job, side, reader->cursors[0], 0));
  UNROLLED
  for (int load = 0; load < OF_EITHER(LOADS); ++load) {
    if (!OF(side, STAGED) || load >= OF(side, LOADS)) continue;
    const int k = tile.k_begin + place_of_packet(side, load, OF(side, LOAD)).k;
    reader->next[load] = address_of(job, side, run_at(job, side, reader->cursors[load], k));
  }
}

INLINE void read_packet(sum* values, Side side, global const char* address) {
  if (side == SIDE_A) {
    const PacketOfA packet = *(global const PacketOfA*)address;
    UNROLLED
    for (int i = 0; i < A_LOAD; ++i) values[i] = TO_SUM(A_TYPE, packet.bits[i]);
  } else {
    const PacketOfB packet = *(global const PacketOfB*)address;
    UNROLLED
    for (int i = 0; i < B_LOAD; ++i) values[i] = TO_SUM(B_TYPE, packet.bits[i]);
  }
}

INLINE void fetch_block(Reader* reader, const Job* job, Side side, int k) {
  global const void* elements = elements_of(job, side);
  UNROLLED
  for (int load = 0; load < OF_EITHER(LOADS); ++load) {
    if (!has_load(side, load)) continue;
    const Place place = place_of_packet(side, load, OF(side, LOAD));
    const Run run = run_at(job, side, reader->cursors[load], k + place.k);
    if (OF(side, WHOLE) ? run.count > 0
                        : OF(side, LOAD) > 1 && reader->aligned && run.count >= OF(side, LOAD)) {
      read_packet(reader->fetched[load], side, address_of(job, side, run));
      continue;
    }
    UNROLLED
    for (int i = 0; i < OF_EITHER(LOAD); ++i) {
      if (i >= OF(side, LOAD)) continue;
      reader->fetched[load][i] = OF(side, WHOLE) ? 0 : read_element(elements, side, run, i);
    }
  }
}

// The next of the blocks before the last, which is at `k`.
INLINE void fetch_next(Reader* reader, const Job* job, Side side, int k) {
  if (!IS_LINEAR(side)) {
    fetch_block(reader, job, side, k);
    return;
  }
  UNROLLED
  for (int load = 0; load < OF_EITHER(LOADS); ++load) {
    if (!has_load(side, load)) continue;
    read_packet(reader->fetched[load], side, reader->next[load]);
    reader->next[load] += reader->advance;
  }
}

INLINE void stage_block(const Reader* reader, Side side, local sum* block) {
  UNROLLED
  for (int load = 0; load < OF_EITHER(LOADS); ++load) {
    if (!has_load(side, load)) continue;
    const Place place = place_of_packet(side, load, OF(side, LOAD));
    local sum* first = block + start_of_step(side, place.k) + place.line;
    const sum* values = reader->fetched[load];
    UNROLLED
    for (int i = 0; i < OF_EITHER(LOAD); ++i) {
      if (i >= OF(side, LOAD)) continue;
      if (OF(side, ALONG_K) || OF(side, LOAD) < 4 || sizeof(sum) > 4) {
        first[OF(side, ALONG_K) ? start_of_step(side, i) : i] = values[i];
      } else if (i % 4 == 0) {
        *(local sum4*)(first + i) = (sum4)(values[i], values[i + 1], values[i + 2], values[i + 3]);
      }
    }
  }
}
