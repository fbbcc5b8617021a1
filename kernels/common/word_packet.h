// Adjacent elements that move in the widest words that their alignment allows. For a tensor X the
// host defines X_PACK, the number of elements; X_UNIT, the type that holds them in registers;
// X_SHARES, if narrow elements share a unit; and X_WORD, a vector of X_WIDTH units.
// Shifts do the packing, because GPU compilers leave unions in memory.
#include "common/storage.h"

#define PER_UNIT(X) (int)(sizeof(X##_UNIT) / sizeof(RAW(X##_TYPE)))
#define SHIFT_OF(X, i) ((i) % PER_UNIT(X) * 32 / PER_UNIT(X))

#define WORD_PACKET(X)                      \
  struct {                                  \
    X##_UNIT units[X##_PACK / PER_UNIT(X)]; \
  }

// The bits of element i. A packet's elements must be set in order.
#define GET(X, packet, i) \
  (RAW(X##_TYPE)) PASTE(GET_, X##_SHARES)((packet).units[(i) / PER_UNIT(X)], SHIFT_OF(X, i))
#define GET_0(unit, shift) (unit)
#define GET_1(unit, shift) ((unit) >> (shift))

#define SET(X, packet, i, bits) \
  PASTE(SET_, X##_SHARES)       \
  ((packet).units[(i) / PER_UNIT(X)], (RAW(X##_TYPE))(bits), SHIFT_OF(X, i), 32 / PER_UNIT(X))
#define SET_0(unit, bits, shift, size) (unit) = (bits)
#define SET_1(unit, bits, shift, size) \
  (unit) = ((shift) > 0 ? (unit) : 0) | ((uint)(bits) & ((1u << (size)) - 1)) << (shift)

#define SPREAD_1(to, word) (to)[0] = word
#define SPREAD_2(to, word) (to)[0] = word.x, (to)[1] = word.y
#define SPREAD_4(to, word) SPREAD_2(to, word), (to)[2] = word.z, (to)[3] = word.w
#define GATHER_1(type, from) (from)[0]
#define GATHER_2(type, from) (type)((from)[0], (from)[1])
#define GATHER_4(type, from) (type)((from)[0], (from)[1], (from)[2], (from)[3])

#define FOR_EACH_WORD(X) \
  UNROLLED               \
  for (int word = 0; word < X##_PACK / PER_UNIT(X) / X##_WIDTH; ++word)

#define READ_PACKET(X, packet, address)                                  \
  FOR_EACH_WORD(X) {                                                     \
    const X##_WORD whole = ((global const X##_WORD*)(address))[word];    \
    PASTE(SPREAD_, X##_WIDTH)(&(packet).units[word * X##_WIDTH], whole); \
  }

#define WRITE_PACKET(X, address, packet)                                        \
  FOR_EACH_WORD(X) {                                                            \
    ((global X##_WORD*)(address))[word] =                                       \
        PASTE(GATHER_, X##_WIDTH)(X##_WORD, &(packet).units[word * X##_WIDTH]); \
  }

// A loop that is unrolled on a CPU too, because what it indexes must be settled at compile time.
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)
