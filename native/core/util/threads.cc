#include "core/util/threads.h"

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <memory>

#include "core/util/error.h"

namespace gateway {
namespace {

constexpr size_t kOwnStack = size_t{16} << 20;

// Eigen puts two buffers of up to 128 KiB each on the stack, below the frames of a kernel.
constexpr uintptr_t kNeededStack = uintptr_t{384} << 10;

// Carries its work to a new thread.
struct Start {
  const char* name;
  std::function<void()> work;
};

void* begin(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  start->work();
  return nullptr;
}

// Returns the lowest address of the calling thread's stack, or zero if that cannot be told.
uintptr_t end_of_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

}  // namespace

void start_thread(const char* name, std::function<void()> work) {
  auto start = std::make_unique<Start>(Start{name, std::move(work)});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kOwnStack);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  // A thread inherits its mask. Faults stay open, so that the host can still report a crash.
  sigset_t blocked, callers;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &callers);
  pthread_t thread;
  const int failed = pthread_create(&thread, &attributes, begin, start.get());
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  pthread_attr_destroy(&attributes);
  if (failed != 0) {
    throw Error(Code::kResourceExhausted,
                "No thread could be started for the call. Raise the process's limit on threads, "
                "or on memory.");
  }
  static_cast<void>(start.release());  // the thread has it now
}

std::future<void> start_task(const char* name, std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  auto end = task->get_future();
  try {
    start_thread(name, [task] { (*task)(); });
  } catch (const Error&) {
    return {};
  }
  return end;
}

bool has_stack_to_spare() {
  thread_local const uintptr_t end = end_of_stack();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) >= end + kNeededStack;
}

}  // namespace gateway
