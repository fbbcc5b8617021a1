#include "kerncheck/gpu/runtime/operation_cache.hpp"

namespace kerncheck {

void OperationCache::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

void OperationCache::insert(Entry entry) {
  constexpr size_t kMostEntries = 128;
  constexpr int64_t kMostScratch = int64_t{256} << 20;
  entries_.push_front(std::move(entry));
  int64_t scratch = 0;
  for (const Entry& kept : entries_) scratch += kept.operation.plan().scratch_bytes();
  while (entries_.size() > kMostEntries || (entries_.size() > 1 && scratch > kMostScratch)) {
    scratch -= entries_.back().operation.plan().scratch_bytes();
    entries_.pop_back();
  }
}

}  // namespace kerncheck
