// A model that came in an archive lies in a temporary folder, which must not be left behind.
#pragma once

#include <string>

namespace gateway {

// Owns a folder, which is removed when its last owner is destroyed or, failing that, when the
// process exits. It shares the lock by which gateway/_files/scratch.py knows a folder in use.
class Scratch {
 public:
  explicit Scratch(std::string folder);  // owns nothing if it is empty
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

 private:
  std::string folder_;
  int lock_ = -1;
};

}  // namespace gateway
