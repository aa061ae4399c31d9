// Bounds a model's pending calls: those that wait, those that run, and those that run on after
// their caller has given up.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "core/util/error.h"

namespace gateway {

// This is thrown for a call that is turned away before it has begun.
struct Refusal : Error {
  using Error::Error;
};

// Counts the pending calls of one model. It is thread-safe, and must outlive its places.
class Bound {
  // Gives a place back.
  struct Leave {
    int64_t bytes;
    void operator()(Bound* bound) const;
  };

 public:
  using Place = std::unique_ptr<Bound, Leave>;

  // With no stated bound, `stated` is zero.
  Bound(std::string model, int64_t stated) : model_(std::move(model)), stated_(stated) {}

  bool is_stated() const { return stated_ > 0; }

  // Counts a call with that many bytes of input, or throws Refusal. A patient call, which blocks
  // and has no deadline, is refused only by a stated bound.
  Place take(size_t bytes, bool is_patient);

 private:
  const std::string model_;
  const int64_t stated_;
  std::atomic<int64_t> calls_{0};
  std::atomic<int64_t> bytes_{0};
};

}  // namespace gateway
