// Gives a reference to Python's collector.
#pragma once

#include <utility>

#include "core/serving/references.h"

namespace gateway::python {

// This is gateway._native.ModelRef. It releases the reference when Python collects it.
class PythonRef {
 public:
  explicit PythonRef(RefId held) : id(held) {}
  PythonRef(PythonRef&& other) noexcept
      : id(other.id), owned_(std::exchange(other.owned_, false)) {}
  ~PythonRef() {
    if (owned_) release(id);
  }

  RefId hand_over() {
    owned_ = false;
    return id;
  }

  const RefId id;

 private:
  bool owned_ = true;
};

}  // namespace gateway::python
