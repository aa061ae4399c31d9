#include "core/tf/exit.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "core/tf/handles.h"
#include "core/tf/quiet.h"
#include "core/tf/runtime.h"
#include "core/util/clock.h"
#include "core/util/immortal.h"

namespace gateway {
namespace {

constexpr auto kGrace = std::chrono::seconds(2);

std::atomic<bool> ending{false};
Striped<std::atomic<int64_t>> inside;  // a thread leaves by the stripe that it entered by

std::mutex mutex;  // guards the sessions
Immortal<std::set<TF_Session*>> sessions;

[[noreturn]] void stop_for_good() {
  for (;;) pause();
}

void stop_and_wait() {
  if (ending.exchange(true)) return;
  if (!is_anyone_inside()) return;
  std::optional<Quiet> hush;
  {
    const std::lock_guard lock(mutex);
    if (!sessions.value.empty()) hush.emplace("W0000 ");
    for (TF_Session* session : sessions.value) tf.CloseSession(session, Status().get());
  }
  const auto end = Clock::now() + kGrace;
  while (is_anyone_inside() && Clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void at_exit(int status, void*) {
  if (forked()) return;  // the threads that were counted are not here
  stop_and_wait();
  // A thread that is being turned away is counted for a moment.
  for (int look = 0; look < 20; ++look) {
    if (!is_anyone_inside()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::fflush(nullptr);
  std::quick_exit(status);
}

}  // namespace

bool is_anyone_inside() {
  for (const auto& count : inside.all()) {
    if (count != 0) return true;
  }
  return false;
}

Visit::Visit() : count_(inside.mine()) {
  ++count_;
  if (!ending) return;
  --count_;
  stop_for_good();
}

Visit::~Visit() {
  --count_;
  if (ending) stop_for_good();
}

Errand::Errand() : count_(inside.mine()) {
  ++count_;
  is_allowed_ = !ending;
}

CancelledAtExit::CancelledAtExit(TF_Session* session) : session_(session) {
  const std::lock_guard lock(mutex);
  sessions.value.insert(session);
}

CancelledAtExit::~CancelledAtExit() {
  const std::lock_guard lock(mutex);
  sessions.value.erase(session_);
}

void end_work() {
  if (forked()) return;
  stop_and_wait();
  on_exit(at_exit, nullptr);
}

void end_work_at_exit() { on_exit(at_exit, nullptr); }

}  // namespace gateway
