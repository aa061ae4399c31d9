// Process-wide state must never be destroyed, since other threads run on during exit().
#pragma once

namespace gateway {

// Holds a T whose destructor never runs.
template <class T>
union Immortal {
  Immortal() : value() {}
  ~Immortal() {}
  T value;
};

}  // namespace gateway
