// Loads and stores of every data type, named by the tokens f32, f16, s8 and so on.
// Stores round to nearest even. Integers saturate, and take NaN as 0.
#include "common/base.h"

// The type that holds an element's bits, the element's value, and a value's bits.
#define RAW(type) PASTE(raw_, type)
#define DECODE(type, bits) PASTE(decode_, type)(bits)
#define ENCODE(type, value) PASTE(encode_, type)(value)
// Clamps to the finite range, and keeps NaN.
#define SATURATE(type, value) saturate_to(value, PASTE(HIGHEST_, type))

#define LOAD(type, buffer, index) DECODE(type, ((global const RAW(type)*)(buffer))[index])
#define STORE(type, buffer, index, value) \
  (((global RAW(type)*)(buffer))[index] = ENCODE(type, value))

typedef float raw_f32;
typedef ushort raw_f16;
typedef ushort raw_bf16;
typedef int raw_s32;
typedef char raw_s8;
typedef uchar raw_u8;
typedef uchar raw_f8_e4m3;
typedef uchar raw_f8_e5m2;

#define HIGHEST_f32 FLT_MAX
#define HIGHEST_f64 DBL_MAX
#define HIGHEST_f16 65504.0f
#define HIGHEST_bf16 0x1.fep127f
#define HIGHEST_f8_e4m3 448.0f
#define HIGHEST_f8_e5m2 57344.0f
// Integer stores saturate by themselves.
#define HIGHEST_s32 INFINITY
#define HIGHEST_s8 INFINITY
#define HIGHEST_u8 INFINITY

INLINE real saturate_to(real value, real highest) {
  return value > highest ? highest : value < -highest ? -highest : value;
}

#if REAL_IS_DOUBLE
typedef double raw_f64;
INLINE real decode_f64(double bits) { return bits; }
INLINE double encode_f64(real value) { return value; }

// Rounds to odd, so that rounding again to a narrower type gives what rounding once would.
INLINE float to_float(double value) {
  const float nearest = (float)value;
  if (nearest == value || value != value) return nearest;
  return as_float((as_uint(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
}
#else
typedef ulong raw_f64;  // For kernels that only move bits.
INLINE float to_float(float value) { return value; }
#endif

// The bits, less the sign, of the nearest value of a small float format. Past its range, they
// continue as if its exponent were wider.
INLINE uint small_float_bits(float value, int fraction_bits, int min_exponent) {
  const uint size = as_uint(value) & 0x7fffffff;
  const int dropped = 23 - fraction_bits;
  const uint rebiased = size - ((126 + min_exponent) << 23);
  const uint normal = (rebiased + (1u << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  // Adding a number whose last place is the subnormal step leaves the rounded count in its low
  // bits.
  const uint magic = (127 + min_exponent + dropped) << 23;
  const uint subnormal = as_uint(as_float(size) + as_float(magic)) - magic;
  return size < (uint)(127 + min_exponent) << 23 ? subnormal : normal;
}

INLINE float small_float_value(uint size, int fraction_bits, int min_exponent) {
  const float normal = as_float((size << (23 - fraction_bits)) + ((126 + min_exponent) << 23));
  const float step = as_float((127 + min_exponent - fraction_bits) << 23);
  return size >> fraction_bits ? normal : (float)(int)size * step;
}

INLINE real decode_f32(float bits) { return bits; }
INLINE float encode_f32(real value) { return (float)value; }

// Scalar vload_half and vstore_half are library calls on CPU runtimes, where this integer
// arithmetic vectorises.
INLINE real decode_f16(ushort bits) {
#if ON_CPU
  const uint size = bits & 0x7fff;
  const uint wide =
      size >= 0x7c00 ? size << 13 | 0x7f800000 : as_uint(small_float_value(size, 10, -14));
  return as_float(wide | (uint)(bits & 0x8000) << 16);
#else
  return vload_half(0, (const half*)&bits);
#endif
}

INLINE ushort encode_f16(real value) {
  const float narrow = to_float(value);
#if ON_CPU
  const uint size = small_float_bits(narrow, 10, -14);
  return (as_uint(narrow) >> 16 & 0x8000) | (narrow != narrow ? 0x7e00
                                             : size > 0x7c00  ? 0x7c00
                                                              : size);
#else
  ushort bits;
  vstore_half_rte(narrow, 0, (half*)&bits);
  return bits;
#endif
}

INLINE real decode_bf16(ushort bits) { return as_float((uint)bits << 16); }
INLINE ushort encode_bf16(real value) {
  const float narrow = to_float(value);
  const uint bits = as_uint(narrow);
  return narrow != narrow ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE real decode_f8_e5m2(uchar bits) { return decode_f16((ushort)(bits << 8)); }
INLINE uchar encode_f8_e5m2(real value) {
  const float narrow = to_float(value);
  const uint size = small_float_bits(narrow, 2, -14);
  return (as_uint(narrow) >> 24 & 0x80) | (narrow != narrow ? 0x7e : size > 0x7c ? 0x7c : size);
}

INLINE real decode_f8_e4m3(uchar bits) {
  const float size = (bits & 0x7f) == 0x7f ? NAN : small_float_value(bits & 0x7f, 3, -6);
  return bits & 0x80 ? -size : size;
}
INLINE uchar encode_f8_e4m3(real value) {
  const float narrow = to_float(value);
  const uint size = small_float_bits(narrow, 3, -6);
  return (as_uint(narrow) >> 24 & 0x80) | (size > 0x7f ? 0x7f : size);
}

// Written out, since the specification only recommends that a saturating conversion map NaN to 0.
INLINE int to_integer(real value, int lowest, int highest) {
  return value != value     ? 0
         : value >= highest ? highest
         : value <= lowest  ? lowest
                            : (int)rint(value);
}

INLINE real decode_s32(int bits) { return (real)bits; }
INLINE real decode_s8(char bits) { return bits; }
INLINE real decode_u8(uchar bits) { return bits; }
INLINE int encode_s32(real value) { return to_integer(value, INT_MIN, INT_MAX); }
INLINE char encode_s8(real value) { return to_integer(value, -128, 127); }
INLINE uchar encode_u8(real value) { return to_integer(value, 0, 255); }

// `count` adjacent elements, which a GPU moves in vectors when assigned whole. Their address must
// be a multiple of their size, or of 16 bytes if they are larger. `count` is a power of two.
#define PACKET(type, count)                                                            \
  struct __attribute__((                                                               \
      aligned(sizeof(RAW(type)) * (count) < 16 ? sizeof(RAW(type)) * (count) : 16))) { \
    RAW(type) bits[count];                                                             \
  }
