// All partitions of all models compete for the same processors, so their calls are counted
// together.
#pragma once

#include <atomic>

namespace gateway {

// Counts a call for as long as it exists.
class Running {
 public:
  Running() : before_(count_++) {}
  ~Running() { --count_; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  // Returns the mean of their numbers at its start and now.
  double others() const { return (before_ + count_ - 1) / 2.0; }

 private:
  static inline std::atomic<int> count_{0};
  const int before_;
};

}  // namespace gateway
