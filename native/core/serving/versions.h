// Knows which version a watched model serves, and keeps the calls that wait for the next one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/scheduling/meter.h"
#include "core/serving/references.h"

namespace gateway {

// Owns a reference to the current version. It is thread-safe, and a call takes no lock in it unless
// there is no version.
class Versions {
 public:
  // The core does not read these two. Java reads them here, so that it never waits for the GIL.
  struct Report {
    std::string version;
    std::string status;
  };

  ~Versions();

  // Returns the reference to the current version, or zero while the model is unavailable.
  RefId current() const { return current_; }

  // Serves `next` from now on, and takes it over. Nobody may be calling through it yet. Returns the
  // previous version for the caller to retire, or zero.
  RefId swap(RefId next, int64_t number, std::string description);

  // Makes the model unavailable until the next swap. Returns the version for the caller to close,
  // or zero. Calls wait meanwhile or, if a `failure` is given, fail with that message.
  RefId vacate(std::string failure);

  // Numbers a selector for all versions.
  SelectorId select(const Selector& selector);

  // Returns the id that `model`, which is the version with that serial, has for the selector.
  SelectorId resolve(SelectorId selector, uint32_t serial, Model& model);

  // Returns null if there is a version. Otherwise it returns a job, which the next swap queues
  // through `caller` with a copy of the arguments. Without a selector, that swap only ends the job.
  std::shared_ptr<Job> wait(RefId caller, std::optional<SelectorId> selector,
                            std::span<const Argument> arguments, const CallOptions& options);

  // Returns the meter of a signature that any version has had.
  std::shared_ptr<Meter> meter(const std::string& key) const;

  Report report() const;
  void describe(std::string version);
  void set_status(std::string status);

  // Counts the swaps. The description of the version changes only when this does.
  uint32_t serial() const { return serial_; }

 private:
  struct Waiter;

  struct Selected {
    Selector selector;
    std::atomic<uint64_t> resolved{0};  // a serial (32 bits), and that version's id for it (32)
  };

  void fail_waiters(const Error& error);

  std::atomic<RefId> current_{0};
  std::atomic<uint32_t> serial_{0};
  StableTable<Selected> selectors_;

  mutable std::mutex mutex_;  // guards what follows, and additions to the selectors
  std::map<Selector, SelectorId> ids_;
  Report report_;
  Meters meters_;  // they count on across versions
  std::string failure_;
  std::shared_ptr<Bound> bound_;  // these three are as the last version had them
  int64_t timeout_ms_ = 0;
  std::string default_key_;
  std::vector<std::weak_ptr<Waiter>> waiters_;
};

}  // namespace gateway
