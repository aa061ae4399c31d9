#include "core/scheduling/alarms.h"

#include <algorithm>
#include <map>

#include "core/util/immortal.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr auto kLongestSleep = std::chrono::seconds(1);

// Keeps the alarms of the process, by their time.
struct Alarms {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::pair<Clock::time_point, const Job*>, std::shared_ptr<Job>> set;
  Clock::time_point waking = kNever;  // when the thread next looks, if there is one
};
Immortal<Alarms> immortal;
Alarms& alarms = immortal.value;

void keep_time() {
  std::unique_lock lock(alarms.mutex);
  for (bool was_idle = false; !was_idle || !alarms.set.empty();) {
    was_idle = alarms.set.empty();
    const auto now = Clock::now(), next = was_idle ? kNever : alarms.set.begin()->first.first;
    if (next > now) {
      const auto waking = alarms.waking = std::min(next, now + kLongestSleep);
      alarms.changed.wait_until(lock, waking);
      continue;
    }
    auto due = std::move(alarms.set.extract(alarms.set.begin()).mapped());
    lock.unlock();
    due->expire();
    due.reset();
    lock.lock();
  }
  alarms.waking = kNever;
}

}  // namespace

void set_alarm(std::shared_ptr<Job> job) {
  const Clock::time_point time = job->terms.deadline();
  const std::lock_guard lock(alarms.mutex);
  if (alarms.waking == kNever) start_thread("gateway-alarms", keep_time);
  alarms.set.emplace(std::pair(time, job.get()), job);
  if (time >= alarms.waking) return;
  alarms.waking = time;
  alarms.changed.notify_one();
}

void clear_alarm(const Job& job) {
  const std::lock_guard lock(alarms.mutex);
  alarms.set.erase({job.terms.deadline(), &job});
}

}  // namespace gateway
