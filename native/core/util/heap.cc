#include "core/util/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>

#include "core/util/error.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr Clock::duration kBetweenLooks = std::chrono::milliseconds(100);
constexpr int kRestsPerTrim = 200;  // the pages that are used again cost about as much as the trim

std::atomic<Clock::time_point> next_look{};  // whoever sets this to kNever may use `fewest_pages`
int64_t fewest_pages = INT64_MAX;            // since the last trim

int64_t anonymous_pages() {
  int64_t size = 0, resident = 0, shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return resident - shared;
}

void trim() {
  const auto start = Clock::now();
  trim_heap();
  fewest_pages = anonymous_pages();
  const auto end = Clock::now();
  next_look = end + std::max(kBetweenLooks, kRestsPerTrim * (end - start));
}

}  // namespace

void trim_heap() { malloc_trim(0); }

void trim_heap_if_grown(Clock::time_point now) {
  auto due = next_look.load();
  if (now < due || !next_look.compare_exchange_strong(due, kNever)) return;
  const int64_t pages = anonymous_pages();
  fewest_pages = std::min(fewest_pages, pages);
  try {
    if (pages - fewest_pages > fewest_pages / 10) return start_thread("gateway-trim", trim);
  } catch (const Error&) {
    // A later look may get a thread.
  }
  next_look = now + kBetweenLooks;
}

}  // namespace gateway
