#include "core/backends/openvino_streams.h"

namespace gateway {
namespace {

// A call must find these shares of the other streams in use, on average, for the streams to be
// added and to be kept. Below that, a short wait for all the threads is quicker than a share of
// them. The gap keeps steady traffic from changing the number back and forth.
constexpr double kToAdd = 0.85;
constexpr double kToKeep = 0.6;

}  // namespace

int StreamChooser::best(int streams, double others) const {
  for (int count = threads_; count > fewest_; --count) {
    const double share = count <= streams ? kToKeep : kToAdd;
    if (threads_ % count == 0 && others >= share * (count - 1)) return count;
  }
  return fewest_;
}

int StreamChooser::record(int streams, double others, Clock::duration time) {
  ++calls_;
  others_ += others;
  busy_ += time / (1 + others);
  if (calls_ < kFewestCalls || busy_ < kWindow) return streams;
  const double mean = others_ / calls_;
  calls_ = 0;
  others_ = 0;
  busy_ = {};
  return best(streams, mean);
}

}  // namespace gateway
