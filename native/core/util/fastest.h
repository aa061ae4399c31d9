// Compiles a loop over floats a second time, for the wider vectors that most x86 processors have.
#pragma once

namespace gateway {

template <auto function>
struct Fastest;

// The function must be marked always_inline.
template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Fastest<function> {
#if defined(__x86_64__)
  [[gnu::target("avx2,fma")]] static Result with_avx2(Arguments... arguments) {
    return function(arguments...);
  }
#endif

  // Every arm64 processor has vectors and fused multiply-add, so the plain code uses them.
  static Result run(Arguments... arguments) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      return with_avx2(arguments...);
    }
#endif
    return function(arguments...);
  }
};

}  // namespace gateway
