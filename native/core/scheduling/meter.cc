#include "core/scheduling/meter.h"

#include <algorithm>
#include <bit>

namespace gateway {

void Meter::succeeded(std::chrono::nanoseconds time) {
  const auto units = static_cast<uint64_t>(time.count()) >> kUnitBits;
  const auto shift = std::bit_width(units >> (kStepBits + 1));
  const size_t bucket = (static_cast<size_t>(shift) << kStepBits) + (units >> shift);
  Counts& counts = counts_.mine();
  counts.buckets[std::min(bucket, kBuckets - 1)].fetch_add(1, std::memory_order_relaxed);
  counts.sums[kTime].fetch_add(time.count(), std::memory_order_relaxed);
}

void Meter::failed(Code code, bool is_refusal) {
  add(static_cast<Sum>(kByCode + std::clamp(static_cast<int>(code), 1, kCodes) - 1), 1);
  if (is_refusal) add(kRefusals, 1);
}

void Meter::batched(int64_t rows) {
  add(kBatches, 1);
  add(kBatchRows, rows);
}

// A call that ends is not taken off those in flight, which saves it a write. That is done here.
std::vector<int64_t> Meter::read() const {
  std::vector<int64_t> words(kSums + 2 * kBuckets);
  int64_t successes = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    const size_t shift = std::max<size_t>(bucket >> kStepBits, 1) - 1;
    const auto units = static_cast<int64_t>(bucket - (shift << kStepBits) + 1) << shift;
    int64_t count = 0;
    for (const Counts& counts : counts_.all()) count += counts.buckets[bucket];
    words[kSums + 2 * bucket] = units << kUnitBits;
    words[kSums + 2 * bucket + 1] = count;
    successes += count;
  }
  // The calls that began are read last, so that none is seen to end without having begun.
  for (size_t sum = kSums; sum-- > 0;) {
    for (const Counts& counts : counts_.all()) words[sum] += counts.sums[sum];
  }
  for (size_t sum = kByCode; sum < kSums; ++sum) words[kErrors] += words[sum];
  words[kInFlight] -= successes + words[kErrors];
  return words;
}

}  // namespace gateway
