// Splits a work-item's number into coordinates without a division instruction. The host defines
// WIDE_ITEMS if a launch has 2^31 work-items or more.
#include "common/base.h"

#if WIDE_ITEMS
typedef ulong item_t;
#else
typedef uint item_t;
#endif

typedef struct {
  uint divisor;
  uint multiplier;
  uint shift;
} Divider;

// For a dividend below 2^31.
INLINE uint divide(uint dividend, Divider by) {
  return ((uint)((ulong)dividend * by.multiplier >> 32) + dividend) >> by.shift;
}

// Returns the remainder, and leaves the quotient in `rest`.
INLINE int take_digit(item_t* rest, Divider by) {
  const item_t whole = *rest;
  *rest = WIDE_ITEMS ? whole / by.divisor : divide(whole, by);
  return whole - *rest * by.divisor;
}
