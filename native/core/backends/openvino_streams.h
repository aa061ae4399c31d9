// OpenVINO divides its threads among a fixed number of streams, each of which runs one call at a
// time. One stream answers a lone call soonest, and one for each call answers the most calls.
#pragma once

#include "core/util/clock.h"

namespace gateway {

// Finds the number of streams that suits recent traffic. Its user provides the lock.
class StreamChooser {
 public:
  // Calls are judged together until they have kept the processors busy for this long.
  static constexpr auto kWindow = std::chrono::milliseconds(500);
  static constexpr int kFewestCalls = 16;

  // It chooses among the divisors of `threads`, from `fewest` up.
  StreamChooser(int fewest, int threads) : fewest_(fewest), threads_(threads) {}

  // Takes in a call that ran beside so many others, on one of so many streams. Returns the number
  // of streams to use from now on.
  int record(int streams, double others, Clock::duration time);

 private:
  int best(int streams, double others) const;

  const int fewest_;
  const int threads_;
  int calls_ = 0;
  double others_ = 0;
  std::chrono::duration<double> busy_{};
};

}  // namespace gateway
