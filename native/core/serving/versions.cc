#include "core/serving/versions.h"

#include <utility>

namespace gateway {

HoldId Versions::swap(Version next) {
  const std::lock_guard lock(mutex_);
  Lease(next.hold)->count_in(meters_);
  return std::exchange(current_, std::move(next)).hold;
}

void Versions::describe(std::string description) {
  const std::lock_guard lock(mutex_);
  current_.description = std::move(description);
}

Versions::Version Versions::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

}  // namespace gateway
