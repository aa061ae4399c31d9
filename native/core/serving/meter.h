// Counts the calls of one signature, and how long they took.
#pragma once

#include <chrono>
#include <vector>

#include "core/util/striped.h"

namespace gateway {

// Keeps a histogram of call times. Any thread may add to it or read it, and none takes a lock.
class Meter {
 public:
  void succeeded(std::chrono::nanoseconds time);
  void failed();

  // Returns the errors, the total nanoseconds of the successes, and then each bucket of their
  // histogram: its upper bound in nanoseconds, and its count. The bounds are the same in every
  // reading.
  std::vector<int64_t> read() const;

 private:
  static constexpr int kStepBits = 3;                  // eight buckets for each doubling
  static constexpr int kUnitBits = 6;                  // 64 ns, the width of the first buckets
  static constexpr size_t kBuckets = 32 << kStepBits;  // the last ends at 18 minutes

  struct Counts {
    std::atomic<int64_t> errors;
    std::atomic<int64_t> nanoseconds;
    std::array<std::atomic<int64_t>, kBuckets> buckets;
  };

  Striped<Counts> counts_;
};

}  // namespace gateway
