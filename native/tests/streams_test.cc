// The times of the calls are made up here, so nothing depends on the machine's speed.
#include "core/backends/openvino_streams.h"
#include "harness.h"

namespace gateway::test {

using namespace std::chrono_literals;

// Returns the streams after many calls that each run beside so many others.
int settled(StreamChooser chooser, int streams, double others) {
  for (int call = 0; call < 1000; ++call) streams = chooser.record(streams, others, 100ms);
  return streams;
}

TEST(streams_follow_the_number_of_concurrent_calls) {
  CHECK(settled({1, 2}, 1, 0) == 1 && settled({1, 2}, 1, 1) == 2 && settled({1, 2}, 2, 0) == 1);
  CHECK(settled({1, 12}, 1, 1) == 2 && settled({1, 12}, 1, 4) == 4);
  CHECK(settled({1, 12}, 1, 40) == 12 && settled({1, 12}, 12, 2) == 4);
  CHECK(settled({3, 12}, 12, 0) == 3);
}

TEST(traffic_between_two_numbers_of_streams_keeps_either) {
  CHECK(settled({1, 2}, 1, 0.7) == 1 && settled({1, 2}, 2, 0.7) == 2);
}

TEST(a_short_burst_or_a_few_slow_calls_change_no_streams) {
  StreamChooser burst(1, 2), slow(1, 2);
  for (int call = 0; call < 1000; ++call) CHECK(burst.record(1, call < 40, 10ms) == 1);
  for (int call = 1; call < StreamChooser::kFewestCalls; ++call) CHECK(slow.record(1, 1, 9s) == 1);
  CHECK(slow.record(1, 1, 9s) == 2);
}

}  // namespace gateway::test
