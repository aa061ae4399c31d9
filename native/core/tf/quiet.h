// Hides some of TensorFlow's log lines where its log level cannot: it prints a few INFO lines while
// it is being opened, before that level applies, and warns of each run that the exit cancels.
#pragma once

#include <cstdio>

namespace gateway {

// While one exists, C's `stderr` drops the lines that begin so, and passes all others on. File
// descriptor 2, which Java and Python write to, is untouched. Only one may exist at a time.
class Quiet {
 public:
  explicit Quiet(const char* prefix);
  ~Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
};

}  // namespace gateway
