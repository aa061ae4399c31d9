// A temporary folder that goes with its model, or at exit if the model is still open.
#pragma once

#include <string>

namespace gateway {

class Scratch {
 public:
  explicit Scratch(std::string folder);  // owns nothing if it is empty
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

 private:
  std::string folder_;
};

}  // namespace gateway
