// Reads and writes the one field of serialized RunOptions that the core needs: timeout_in_ms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/util/clock.h"

namespace gateway {

// Returns the timeout, or zero if there is none. Bytes that are no message are left for TensorFlow
// to refuse.
int64_t timeout_in(std::string_view options);

// Returns the options with a timeout that ends at the deadline, or as they are if that is kNever.
std::string with_deadline(std::string_view options, Clock::time_point deadline);

}  // namespace gateway
