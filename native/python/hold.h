// Gives a hold to Python's collector.
#pragma once

#include <utility>

#include "core/serving/holds.h"

namespace gateway::python {

// This is gateway._native.Hold. It releases the hold when Python collects it.
class PythonHold {
 public:
  explicit PythonHold(HoldId held) : id(held) {}
  PythonHold(PythonHold&& other) noexcept
      : id(other.id), owned_(std::exchange(other.owned_, false)) {}
  ~PythonHold() {
    if (owned_) release(id);
  }

  HoldId hand_over() {
    owned_ = false;
    return id;
  }

  const HoldId id;

 private:
  bool owned_ = true;
};

}  // namespace gateway::python
