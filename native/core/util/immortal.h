// Process-wide state that is never destroyed, since other threads run on during exit().
#pragma once

namespace gateway {

template <class T>
union Immortal {
  Immortal() : value() {}
  ~Immortal() {}
  T value;
};

}  // namespace gateway
