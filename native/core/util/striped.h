// Striping lets callers on different processors count without fighting over a cache line.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace gateway {

// Keeps several cells, and gives a thread the one for its processor. A thread may move to another
// processor at any time, so a Cell must be atomic.
template <class Cell>
class Striped {
  struct alignas(64) Stripe : Cell {};

 public:
  Cell& mine() { return stripes_[static_cast<size_t>(sched_getcpu()) % stripes_.size()]; }
  const auto& all() const { return stripes_; }

 private:
  std::array<Stripe, 16> stripes_{};
};

// Keeps a sum that any thread may change without a lock.
class Counter {
 public:
  void add(int64_t amount) { stripes_.mine().fetch_add(amount, std::memory_order_relaxed); }

  // The total is exact when nothing changes it meanwhile.
  int64_t total() const {
    int64_t sum = 0;
    for (const auto& part : stripes_.all()) sum += part.load(std::memory_order_relaxed);
    return sum;
  }

 private:
  Striped<std::atomic<int64_t>> stripes_;
};

}  // namespace gateway
