// Bounds the memory that TensorFlow keeps for oneDNN. Each thread that runs a oneDNN op caches up
// to 1,024 compiled primitives, one for each op and shape, until the thread ends. With changing
// shapes that is 50 MB or more for each thread, and TensorFlow has no setting for it.
#pragma once

#include <cstdint>

namespace gateway {

// Lets each thread cache more primitives, for as long as a model that needs them is loaded. The
// first one puts the bound in place. A model that does not use oneDNN gives zero, which does
// nothing.
class PrimitiveAllowance {
 public:
  explicit PrimitiveAllowance(int64_t primitives);
  ~PrimitiveAllowance();
  PrimitiveAllowance(const PrimitiveAllowance&) = delete;
  PrimitiveAllowance& operator=(const PrimitiveAllowance&) = delete;

 private:
  int64_t primitives_;
};

// Counts the primitives that this thread has ever made.
int64_t primitives_made();

// The application may have hundreds of threads that make small calls, so their caches share one
// budget. This says whether the calling thread could keep so many primitives within it.
bool shared_cache_has_room(int64_t primitives);

// Follows a run on such a thread. If the run has overdrawn the budget, it empties the thread's
// cache.
void charge_shared_cache();

}  // namespace gateway
