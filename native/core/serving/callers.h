// Keeps large calls off the application's threads once there are many of those. A thread that has
// run one keeps memory afterwards: pages of its stack, its malloc arena, and oneDNN's primitives.
#pragma once

#include <cstdint>

namespace gateway {

// Goes around a call that may run on its caller's thread. A thread counts as a caller from its
// first call until it ends. Up to four times `width` of them are few, and may run anything.
class Caller {
 public:
  explicit Caller(int width);
  ~Caller();
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  // Says whether to run it here and not on a worker. `primitives` are those that it needs of
  // oneDNN.
  bool should_run(bool is_small, int64_t primitives) const;

 private:
  bool is_one_of_few_;
};

}  // namespace gateway
