// Runs the core's tests, or those whose names begin with PREFIX, and checks that each leaves
// nothing:
//   core_tests LIBTENSORFLOW_CC MODELS [PREFIX]
#include "core/tf/runtime.h"
#include "harness.h"

int main(int count, char** arguments) {
  CHECK(count >= 3);
  gateway::open_runtime(arguments[1], true);
  gateway::test::models = arguments[2];
  for (const auto& [name, test] : gateway::test::tests()) {
    if (count > 3 && !name.starts_with(arguments[3])) continue;
    test();
    const gateway::Stats left = gateway::stats();
    CHECK(left.models == 0 && left.handles == 0 && left.bytes == 0);
    std::printf("ok %s\n", name.c_str());
  }
}
