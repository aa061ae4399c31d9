// Keeps the end of the process apart from work inside TensorFlow or an engine. exit() destroys
// their static objects, and a thread that still uses one then crashes the process.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/tf/api.h"

namespace gateway {

// Goes around any work inside TensorFlow or an engine, and is never nested. Once the process is
// ending, a thread that begins or ends one stops there for good: its caller has gone, or would only
// report a cancelled call.
class Visit {
 public:
  Visit();
  ~Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

 private:
  std::atomic<int64_t>& count_;
};

// Goes around the freeing of a handle, inside a Visit or not. It is false once the process is
// ending, and the handle is then left alone.
class Errand {
 public:
  Errand();
  ~Errand() { --count_; }
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;

  explicit operator bool() const { return is_allowed_; }

 private:
  std::atomic<int64_t>& count_;
  bool is_allowed_;
};

// Says whether any thread has a Visit or an Errand.
bool is_anyone_inside();

// Has a session's runs cancelled when the process ends, for as long as this exists.
class CancelledAtExit {
 public:
  explicit CancelledAtExit(TF_Session* session);
  ~CancelledAtExit();
  CancelledAtExit(const CancelledAtExit&) = delete;
  CancelledAtExit& operator=(const CancelledAtExit&) = delete;

 private:
  TF_Session* session_;
};

// Each host calls this once the application's last code has run. It cancels what can be cancelled,
// and waits two seconds at most for the rest. If work outlasts that, exit() will flush the C
// streams and end the process with its status, without running the handlers that would crash it.
void end_work();

// Has exit() do the same if the host does not. That covers less: exit handlers run last to first,
// and TensorFlow adds some whenever it does a new kind of work.
void end_work_at_exit();

}  // namespace gateway
