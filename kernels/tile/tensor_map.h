// Hopper's tensor memory accelerator (TMA), which copies boxes of a 16-bit tensor to swizzled local
// memory and reads zeros outside the tensor, as inline PTX and as a portable emulation.
#include "tile/tensor_core.h"

typedef struct {
  global const ushort* first;  // Aligned to 16 bytes, as are the strides.
  int size[3];                 // The innermost dimension first.
  long stride[2];              // Of the outer two, in elements.
  int box[2];                  // A box is one element thick in the outermost dimension.
} BoxedTensor;

// Counts the bytes that arrive, and starts its next phase when all that were expected have.
typedef ulong Arrivals;

#if NVIDIA_SM >= 90

typedef global const Chunk* TensorMap;

#define SET_FIELD(name, operands) \
  SM_90A "tensormap.replace.tile." name ".shared::cta.b1024" operands ";\n"
#define SET_DIMENSION(at, dim, size, box)                                                  \
  __asm__ volatile(SET_FIELD("global_dim", ".b32 [%0], " #dim ", %1")                      \
                       SET_FIELD("box_dim", ".b32 [%0], " #dim ", %2")                     \
                           SET_FIELD("element_stride", ".b32 [%0], " #dim ", 1")::"r"(at), \
                   "r"(size), "r"(box)                                                     \
                   : "memory")
#define SET_SWIZZLE(at, mode) \
  __asm__ volatile(SET_FIELD("swizzle_mode", ".b32 [%0], " #mode)::"r"(at) : "memory")

// OpenCL's host does not know a buffer's address, so a warp writes the map itself: in 8 chunks of
// `draft`, and then at `home`. Both are aligned to 128 bytes.
INLINE TensorMap make_tensor_map(BoxedTensor tensor, local Chunk* draft, global Chunk* home) {
  const uint at = shared_address(draft);
  if (get_local_id(0) % WARP == 0) {
    UNROLLED
    for (int i = 0; i < 8; ++i) draft[i] = 0;
    __asm__ volatile(
        SET_FIELD("global_address", ".b64 [%0], %1") SET_FIELD("rank", ".b32 [%0], 2") SET_FIELD(
            "global_stride", ".b64 [%0], 0, %2") SET_FIELD("global_stride", ".b64 [%0], 1, %3")
            SET_FIELD("elemtype", ".b32 [%0], 1") SET_FIELD("interleave_layout", ".b32 [%0], 0")
                SET_FIELD("fill_mode", ".b32 [%0], 0")
        :
        : "r"(at), "l"(tensor.first), "l"(2 * tensor.stride[0]), "l"(2 * tensor.stride[1])
        : "memory");
    SET_DIMENSION(at, 0, tensor.size[0], tensor.box[0]);
    SET_DIMENSION(at, 1, tensor.size[1], tensor.box[1]);
    SET_DIMENSION(at, 2, tensor.size[2], 1);
    if (tensor.box[0] == 16) SET_SWIZZLE(at, 1);
    if (tensor.box[0] == 32) SET_SWIZZLE(at, 2);
    if (tensor.box[0] == 64) SET_SWIZZLE(at, 3);
  }
  SYNC_WARP();
  __asm__ volatile(SM_90A
                   "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"
                   ".sync.aligned [%0], [%1], 128;\n" SM_90A
                   "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;\n"
                   "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(home),
                   "r"(at)
                   : "memory");
  return home;
}

INLINE void open_arrivals(local Arrivals* arrivals, int senders) {
  __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(arrivals)),
                   "r"(senders)
                   : "memory");
  PUBLISH_TO_WGMMA();
}

INLINE void expect_bytes(local Arrivals* arrivals, int bytes) {
  __asm__ volatile(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(arrivals)),
      "r"(bytes)
      : "memory");
}

INLINE void copy_box(local Chunk* to, TensorMap map, int x, int y, int z,
                     local Arrivals* arrivals) {
  __asm__ volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(to)),
      "l"(map), "r"(x), "r"(y), "r"(z), "r"(shared_address(arrivals))
      : "memory");
}

// Bytes that never come end the kernel with an error, and do not hang the device.
INLINE void await_arrivals(local Arrivals* arrivals, uint phase) {
  __asm__ volatile(
      "{ .reg .pred p; .reg .u32 tries; mov.u32 tries, 0;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @p bra done;\n"
      "add.u32 tries, tries, 1; setp.lt.u32 p, tries, 0x1000000; @p bra again; trap;\n"
      "done: }" ::"r"(shared_address(arrivals)),
      "r"(phase)
      : "memory");
}

#else

typedef BoxedTensor TensorMap;

INLINE TensorMap make_tensor_map(BoxedTensor tensor, local Chunk* draft, global Chunk* home) {
  return tensor;
}
INLINE void open_arrivals(local Arrivals* arrivals, int senders) {}
INLINE void expect_bytes(local Arrivals* arrivals, int bytes) {}
INLINE void await_arrivals(local Arrivals* arrivals, uint phase) {}

// `to` is at a multiple of the swizzle's period.
EMULATED void copy_box(local Chunk* to, TensorMap map, int x, int y, int z,
                       local Arrivals* arrivals) {
  const int row_chunks = map.box[0] / 8;
  for (int chunk = 0; chunk < map.box[1] * row_chunks; ++chunk) {
    const int column = x + chunk % row_chunks * 8, row = y + chunk / row_chunks;
    copy_async(to + swizzled(chunk, row_chunks),
               map.first + z * map.stride[1] + row * map.stride[0] + column,
               row < map.size[1] ? map.size[0] - column : 0);
  }
}

#endif
