#include "core/scheduling/bound.h"

#include <limits>

namespace gateway {
namespace {

constexpr int64_t kMostCalls = 1 << 14;
constexpr int64_t kMostBytes = 1 << 30;

}  // namespace

void Bound::Leave::operator()(Bound* bound) const {
  bound->bytes_ -= bytes;
  --bound->calls_;
}

Bound::Place Bound::take(size_t bytes, bool is_patient) {
  const auto refuse = [&](const std::string& pending) {
    throw Refusal(Code::kResourceExhausted,
                  "Model " + quote(model_) + " is overloaded: it has " + pending +
                      " pending, which is its bound. Try again later, or set another with "
                      "withMaxPending in Java or max_pending in Python.");
  };
  int64_t most = is_stated() ? stated_ : std::numeric_limits<int64_t>::max();
  if (!is_stated() && !is_patient) {
    most = kMostCalls;
    if (bytes_ >= kMostBytes) refuse("1 GiB of inputs");
  }
  int64_t calls = calls_;
  do {
    if (calls >= most) refuse(std::to_string(most) + (most == 1 ? " call" : " calls"));
  } while (!calls_.compare_exchange_weak(calls, calls + 1));
  bytes_ += static_cast<int64_t>(bytes);
  return {this, Leave{static_cast<int64_t>(bytes)}};
}

}  // namespace gateway
