// Counts the calls of one signature, and how long they took.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/util/error.h"
#include "core/util/striped.h"

namespace gateway {

// Keeps a histogram of call times. Any thread may add to it or read it, and none takes a lock.
class Meter {
 public:
  // Each call begins, and then succeeds or fails.
  void began() { add(kInFlight, 1); }
  void succeeded(std::chrono::nanoseconds time);
  void failed(Code code, bool is_refusal = false);

  void waited(std::chrono::nanoseconds time) { add(kQueueTime, time.count()); }
  void batched(int64_t rows);

  // Returns the sums in the order below, and then each bucket of the histogram of the successes:
  // its upper bound in nanoseconds, and its count. The bounds are the same in every reading.
  std::vector<int64_t> read() const;

 private:
  static constexpr int kCodes = 16;

  // Times are in nanoseconds. kTime is that of the successes. From kByCode on are the errors
  // with each status code from 1, which a reading adds up as kErrors.
  enum Sum {
    kInFlight,
    kErrors,
    kTime,
    kRefusals,
    kQueueTime,
    kBatches,
    kBatchRows,
    kByCode,
    kSums = kByCode + kCodes
  };

  static constexpr int kStepBits = 3;                  // eight buckets for each doubling
  static constexpr int kUnitBits = 6;                  // 64 ns, the width of the first buckets
  static constexpr size_t kBuckets = 32 << kStepBits;  // the last ends at 18 minutes

  struct Counts {
    std::array<std::atomic<int64_t>, kSums> sums;
    std::array<std::atomic<int64_t>, kBuckets> buckets;
  };

  void add(Sum sum, int64_t amount) {
    counts_.mine().sums[sum].fetch_add(amount, std::memory_order_relaxed);
  }

  Striped<Counts> counts_;
};

// Finds meters by the key of their signature.
using Meters = std::map<std::string, std::shared_ptr<Meter>>;

}  // namespace gateway
