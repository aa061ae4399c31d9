// TensorFlow's own threads flush subnormal numbers to zero and round to nearest, and Python's
// answers come from those threads. A graph that runs on a caller's thread must compute alike.
#pragma once

#include <pmmintrin.h>

namespace gateway {

// While one exists, the thread that made it computes as TensorFlow's threads do. Then the thread
// gets back the modes and the exception flags that it had.
class TensorFlowFloatMode {
 public:
  TensorFlowFloatMode() : callers_(_mm_getcsr()) {
    _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  }
  ~TensorFlowFloatMode() { _mm_setcsr(callers_); }
  TensorFlowFloatMode(const TensorFlowFloatMode&) = delete;
  TensorFlowFloatMode& operator=(const TensorFlowFloatMode&) = delete;

 private:
  unsigned callers_;
};

}  // namespace gateway
