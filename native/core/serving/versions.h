// A watched model goes through versions, and this is where the core keeps the current one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/scheduling/meter.h"
#include "core/serving/bulletin.h"
#include "core/serving/holds.h"

namespace gateway {

// Has a hold on the version that a watched model serves now. It is thread-safe, and no call touches
// it: a caller names its version, and comes here only after a Lease has found that one superseded.
class Versions {
 public:
  struct Version {
    HoldId hold = 0;
    // The core does not read this. It lets a binding learn of a new version without taking the GIL.
    std::string description;
  };

  ~Versions();

  // Serves `next` from now on, and takes over its hold, through which nobody may be calling yet.
  // Returns the hold on the version before it, for the caller to retire, or zero.
  HoldId swap(Version next);

  // Begins a gap, which lasts until the next swap. Returns the hold for the caller to close, or
  // zero. Calls wait in a gap or, if a `failure` is given, fail with that.
  HoldId vacate(std::string failure);

  // Returns null unless there is a gap. Else it returns a job that stands for a call of the
  // signature with that key, or of the default one. It fails with kSuperseded when the gap ends.
  std::shared_ptr<Job> sit_out_gap(const std::optional<std::string>& key,
                                   const CallOptions& options);

  // Replaces the description of the current version.
  void describe(std::string description);

  // In a gap, this is the last version, whose hold is closed.
  Version current() const;

  // Returns the meter of a signature that any version has had.
  std::shared_ptr<Meter> meter(const std::string& key) const;

  Bulletin bulletin;

 private:
  void end_waits(const Error& error);

  mutable std::mutex mutex_;
  Version current_;
  Meters meters_;  // they count on across versions

  bool is_vacant_ = false;
  std::string failure_;
  std::shared_ptr<Bound> bound_;  // these three are as the last version had them
  int64_t timeout_ms_ = 0;
  std::string default_key_;
  std::vector<std::weak_ptr<Job>> waiting_;
};

}  // namespace gateway
