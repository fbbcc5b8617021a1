// Which entry of an operand a batch reads. As in gpu/gemm/launches.cpp.

typedef struct {
  uint size;    // Consecutive batches that share an entry.
  uint period;  // Grouping restarts every so many batches. Never 0.
} Grouping;

static inline uint entry_of(Grouping grouping, uint batch) {
  if (grouping.size == 1) return batch;
  const uint per_period = (grouping.period + grouping.size - 1) / grouping.size;
  return batch / grouping.period * per_period + batch % grouping.period / grouping.size;
}
