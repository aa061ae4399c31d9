// Hides the INFO lines that TensorFlow's static initialisers log before they read the log level.
#pragma once

#include <cstdio>

namespace gateway {

// While one exists, C's `stderr` stream drops absl's INFO lines and its banner, and passes on all
// else. File descriptor 2, which Java and Python write to, is untouched. Only one may exist
// at a time.
class QuietStartup {
 public:
  QuietStartup();
  ~QuietStartup();
  QuietStartup(const QuietStartup&) = delete;
  QuietStartup& operator=(const QuietStartup&) = delete;
};

}  // namespace gateway
