#include "core/serving/versions.h"

#include <utility>

namespace gateway {

Handle Slot::swap(Version next) {
  const std::lock_guard lock(mutex_);
  Lease(next.handle)->share_meters(meters_);
  return std::exchange(current_, std::move(next)).handle;
}

Slot::Version Slot::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

}  // namespace gateway
