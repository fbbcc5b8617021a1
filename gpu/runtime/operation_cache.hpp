#pragma once

#include <any>
#include <list>
#include <mutex>

#include "kerncheck/gpu/runtime/operation.hpp"

namespace kerncheck {

/// The operations that a context's one-call functions used last. Safe to share between threads.
class OperationCache {
 public:
  /// Calls `prepare` unless the problem is cached. Queues do not share an operation, since calls
  /// that share its scratch wait for each other.
  template <class Problem, class Prepare>
  Event enqueue(const Problem& problem, Prepare prepare, cl_command_queue queue,
                std::span<const Binding> buffers, std::span<const cl_event> wait_for) {
    std::unique_lock lock(mutex_);
    auto entry = entries_.begin();
    for (; entry != entries_.end(); ++entry) {
      const auto* cached = std::any_cast<Problem>(&entry->problem);
      if (entry->queue == queue && cached != nullptr && *cached == problem) break;
    }
    if (entry != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, entry);
    } else {
      lock.unlock();
      Entry fresh{problem, queue, prepare()};
      lock.lock();
      insert(std::move(fresh));
    }
    return entries_.front().operation.enqueue(queue, buffers, wait_for);
  }

  /// Frees the operations and their scratch.
  void clear();

 private:
  struct Entry {
    std::any problem;
    cl_command_queue queue;
    Operation operation;
  };

  void insert(Entry entry);

  std::mutex mutex_;
  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace kerncheck
