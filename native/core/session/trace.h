// A trace says where the time of one call went. gateway/_trace reads it, for both languages.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace gateway {

// Collects the stages of one call. It passes with the call from thread to thread, and is read only
// once the call has succeeded.
struct Trace {
  enum Stage { kConvert, kRun, kSession, kPartition, kPartitionDeclined, kAwaitVersion };

  // Returns the nanoseconds since 1970, which is the clock of TensorFlow's own timings.
  static int64_t now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  }

  // Adds a stage that ends now.
  void add(Stage stage, int64_t start) { spans.insert(spans.end(), {stage, start, now()}); }

  std::vector<int64_t> spans;  // the stage, the start and the end of each
  std::string metadata;        // serialized RunMetadata
};

}  // namespace gateway
