// A watched model goes through versions, and this is where the core keeps the current one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/scheduling/meter.h"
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

  ~Versions() { release(current_.hold); }

  // Serves `next` from now on, and takes over its hold, through which nobody may be calling yet.
  // Returns the hold on the version before it, for the caller to retire, or zero.
  HoldId swap(Version next);

  // Replaces the description of the current version.
  void describe(std::string description);

  Version current() const;

 private:
  mutable std::mutex mutex_;
  Version current_;
  std::map<std::string, std::shared_ptr<Meter>> meters_;  // they count on across versions
};

}  // namespace gateway
