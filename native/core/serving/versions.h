// The place that the versions of a watched model take turns in.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/serving/holds.h"
#include "core/serving/meter.h"

namespace gateway {

// Thread-safe. No call touches it: a caller names its version, and comes here for the new one only
// when the registry says that its own is superseded.
class Slot {
 public:
  struct Version {
    Handle handle = 0;
    std::string description;  // for a binding that must not ask the host
  };

  ~Slot() { release(current_.handle); }

  // Takes over the handle, which nobody may be calling yet. The caller retires the one returned.
  Handle swap(Version next);

  Version current() const;

 private:
  mutable std::mutex mutex_;
  Version current_;
  std::map<std::string, std::shared_ptr<Meter>> meters_;  // they count on across versions
};

}  // namespace gateway
