// TensorFlow's own threads flush subnormal numbers to zero and round to nearest, and Python's
// answers come from those threads. A graph that runs on a caller's thread must compute alike.
#pragma once

#if defined(__x86_64__)
#include <pmmintrin.h>
#else
#include <cstdint>
#endif

namespace gateway {

// While one exists, the thread that made it computes as TensorFlow's threads do. Then the thread
// gets back the modes and the exception flags that it had.
class TensorFlowFloatMode {
 public:
  TensorFlowFloatMode() : callers_(read()) { write(kTensorFlows); }
  ~TensorFlowFloatMode() { write(callers_); }
  TensorFlowFloatMode(const TensorFlowFloatMode&) = delete;
  TensorFlowFloatMode& operator=(const TensorFlowFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using State = unsigned;
  static constexpr State kTensorFlows =
      _MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
  static State read() { return _mm_getcsr(); }
  static void write(State state) { _mm_setcsr(state); }
#else
  // Arm keeps the modes in one register, and the exception flags in another.
  struct State {
    uint64_t modes, flags;
  };
  // The bit FZ flushes both operands and results. With the others clear, rounding is to nearest and
  // nothing traps. TensorFlow does not set FZ16, so half precision keeps its subnormal numbers.
  static constexpr State kTensorFlows{uint64_t{1} << 24, 0};
  static State read() {
    State state;
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(state.modes), "=r"(state.flags) : : "memory");
    return state;
  }
  static void write(State state) {
    asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(state.modes), "r"(state.flags) : "memory");
  }
#endif

  State callers_;
};

}  // namespace gateway
