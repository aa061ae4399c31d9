// Gives a build for glibc before 2.30 the pthread_cond_clockwait that it lacks. CMake puts this
// file before each of the core's.
//
// Without that function, std::condition_variable turns a steady deadline into a time of day.
// Setting the clock would then move the deadline, and time_point::max() would overflow into the
// past, so that a wait with no deadline would spin and never release its mutex.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

#define _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT 1

// Calls the C library's own, if the one that is running has it. If not, it waits by the time of
// day, for at most a second. libstdc++ ignores the result and asks the steady clock, so it waits
// again.
static inline int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         clockid_t clock, const timespec* deadline) {
  static auto* const systems = reinterpret_cast<decltype(&pthread_cond_clockwait)>(
      dlsym(RTLD_DEFAULT, "pthread_cond_clockwait"));
  if (systems != nullptr) return systems(condition, mutex, clock, deadline);

  constexpr long kSecond = 1'000'000'000;
  timespec now, end;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &end);
  const long seconds = deadline->tv_sec - now.tv_sec;
  if (seconds > 1) {
    end.tv_sec += 1;
  } else if (seconds >= 0) {
    const long left = seconds * kSecond + deadline->tv_nsec - now.tv_nsec;
    const long total = end.tv_nsec + (left < 0 ? 0 : left < kSecond ? left : kSecond);
    end = {end.tv_sec + total / kSecond, total % kSecond};
  }
  return pthread_cond_timedwait(condition, mutex, &end);
}
