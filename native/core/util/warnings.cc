#include "core/util/warnings.h"

#include <atomic>
#include <deque>
#include <mutex>

#include "core/util/immortal.h"

namespace gateway {
namespace {

std::mutex mutex;
Immortal<std::deque<std::string>> unlogged;
std::atomic<bool> has_any{false};

}  // namespace

void warn(std::string message) {
  const std::lock_guard lock(mutex);
  unlogged.value.push_back(std::move(message));
  has_any = true;
}

std::optional<std::string> take_warning() {
  if (!has_any.load(std::memory_order_relaxed)) return std::nullopt;
  const std::lock_guard lock(mutex);
  if (unlogged.value.empty()) return std::nullopt;
  std::string message = std::move(unlogged.value.front());
  unlogged.value.pop_front();
  has_any = !unlogged.value.empty();
  return message;
}

}  // namespace gateway
