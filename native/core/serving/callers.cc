#include "core/serving/callers.h"

#include <atomic>

#include "core/tf/onednn.h"

namespace gateway {
namespace {

constexpr int kFewPerProcessor = 4;

std::atomic<int> callers{0};

// Counts one thread for as long as it lives.
struct Counted {
  Counted() { ++callers; }
  ~Counted() { --callers; }
};

int count_callers() {
  thread_local const Counted counted;
  return callers.load(std::memory_order_relaxed);
}

}  // namespace

Caller::Caller(int width) : is_one_of_few_(count_callers() <= kFewPerProcessor * width) {}

Caller::~Caller() {
  if (!is_one_of_few_) charge_shared_cache();
}

bool Caller::should_run(bool is_small, int64_t primitives) const {
  return is_one_of_few_ || (is_small && shared_cache_has_room(primitives));
}

}  // namespace gateway
