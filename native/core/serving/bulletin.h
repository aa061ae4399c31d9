// A watch posts its status and its events here, so that Java can read them without the GIL.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

namespace gateway {

// Keeps the latest status and the recent events, none of which the core reads. It is thread-safe.
class Bulletin {
 public:
  void post(std::string status, const std::vector<std::string>& events) {
    const std::lock_guard lock(mutex_);
    status_ = std::move(status);
    for (const std::string& event : events) {
      if (events_.size() == kMostEvents) events_.pop_front();
      events_.push_back(event);
      ++posted_;
    }
  }

  std::string status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  // Counts the events so far, which is also the number of the next.
  uint64_t posted() const {
    const std::lock_guard lock(mutex_);
    return posted_;
  }

  // Returns the event with that number, or nothing if it is too old.
  std::string event(uint64_t number) const {
    const std::lock_guard lock(mutex_);
    const uint64_t index = number - (posted_ - events_.size());
    return index < events_.size() ? events_[index] : "";
  }

 private:
  static constexpr size_t kMostEvents = 1024;

  mutable std::mutex mutex_;
  std::string status_;
  std::deque<std::string> events_;
  uint64_t posted_ = 0;
};

}  // namespace gateway
