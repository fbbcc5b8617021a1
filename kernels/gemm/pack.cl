// Copies the factors, each [entry, line, k] and of one type, to scratch whose runs are aligned, for
// the widest loads. A copy keeps its factor's direction.
//
// With IN_PARTS, each f32 is cut into bf16 parts, as gemm/parts.h describes.
#include "common/storage.h"
#include "common/view.h"
#include "gemm/parts.h"

typedef struct {
  long chunks;  // Of 8 elements, in all entries. 0 leaves this factor alone.
  int lines;
  int outer, inner_chunks;  // The padded sizes of one entry, for one part.
  int unused;
} Packing;

// Cuts the next part off `rest`. An infinity must not meet a zero part of a non-zero value, so it
// goes to the last part, which meets only the other factor's first. Its own first part has its
// sign.
INLINE ushort take_part(float* rest, int part) {
  if (!isfinite(*rest))
    return encode_bf16(part == 0 ? copysign(1.0f, *rest) : part == 1 ? 0 : *rest);
  const ushort bits = encode_bf16(SATURATE(bf16, *rest));
  *rest -= decode_bf16(bits);
  return bits;
}

INLINE long offset_in(bool is_a, bool along_k, View view, int entry, int outer, int inner) {
  const int line = along_k ? outer : inner, step = along_k ? inner : outer;
  return is_a ? OFFSET3(A, view, entry, line, step) : OFFSET3(B, view, entry, line, step);
}

INLINE void pack_chunk(bool is_a, bool along_k, global const RAW(A_TYPE) * from, View view,
                       global void* to, Packing packing, int k, long chunk) {
  const long run = chunk >> 32 ? chunk / packing.inner_chunks : (uint)chunk / packing.inner_chunks;
  const int entry = run >> 32 ? run / packing.outer : (uint)run / packing.outer;
  const int outer = run - (long)entry * packing.outer;
  const int inner = (chunk - run * packing.inner_chunks) * 8;
  const bool has_run = outer < (along_k ? packing.lines : k);
  const int count = has_run ? (along_k ? k : packing.lines) - inner : 0;
  const long first = offset_in(is_a, along_k, view, entry, outer, inner);
  RAW(A_TYPE) values[8];
  if (count >= 8 && (is_a ? A_IS_DENSE : B_IS_DENSE)) {
    UNROLLED
    for (int i = 0; i < 8; ++i) values[i] = from[first + i];
  } else {
    UNROLLED
    for (int i = 0; i < 8; ++i) {
      values[i] = i < count ? from[offset_in(is_a, along_k, view, entry, outer, inner + i)] : 0;
    }
  }
  const int parts = IN_PARTS ? PARTS : 1;
  UNROLLED
  for (int part = 0; part < parts; ++part) {
    typedef PACKET(PACKED_TYPE, 8) Packet;
    Packet packet;
    UNROLLED
    for (int i = 0; i < 8; ++i) {
#if IN_PARTS
      packet.bits[i] = take_part(values + i, part);
#else
      packet.bits[i] = values[i];
#endif
    }
    const long row =
        along_k ? run * parts + part : ((long)entry * parts + part) * packing.outer + outer;
    ((global Packet*)to)[row * packing.inner_chunks + inner / 8] = packet;
  }
}

kernel void pack_factors(global const void* a, View a_view, global void* packed_a,
                         Packing a_packing, global const void* b, View b_view,
                         global void* packed_b, Packing b_packing, int k) {
  const long chunk = get_global_id(0);
  if (chunk < a_packing.chunks) {
    pack_chunk(true, A_ALONG_K, a, a_view, packed_a, a_packing, k, chunk);
  } else if (chunk - a_packing.chunks < b_packing.chunks) {
    pack_chunk(false, B_ALONG_K, b, b_view, packed_b, b_packing, k, chunk - a_packing.chunks);
  }
}
