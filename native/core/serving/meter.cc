#include "core/serving/meter.h"

#include <algorithm>
#include <bit>

namespace gateway {

void Meter::succeeded(std::chrono::nanoseconds time) {
  const auto units = static_cast<uint64_t>(time.count()) >> kUnitBits;
  const auto shift = std::bit_width(units >> (kStepBits + 1));
  const size_t bucket = (static_cast<size_t>(shift) << kStepBits) + (units >> shift);
  Counts& counts = counts_.mine();
  counts.buckets[std::min(bucket, kBuckets - 1)].fetch_add(1, std::memory_order_relaxed);
  counts.nanoseconds.fetch_add(time.count(), std::memory_order_relaxed);
}

void Meter::failed() { counts_.mine().errors.fetch_add(1, std::memory_order_relaxed); }

std::vector<int64_t> Meter::read() const {
  std::vector<int64_t> words(2 + 2 * kBuckets);
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    const size_t shift = std::max<size_t>(bucket >> kStepBits, 1) - 1;
    const auto units = static_cast<int64_t>(bucket - (shift << kStepBits) + 1) << shift;
    words[2 + 2 * bucket] = units << kUnitBits;
  }
  for (const Counts& counts : counts_.all()) {
    words[0] += counts.errors;
    words[1] += counts.nanoseconds;
    for (size_t i = 0; i < kBuckets; ++i) words[3 + 2 * i] += counts.buckets[i];
  }
  return words;
}

}  // namespace gateway
