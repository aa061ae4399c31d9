// Reads and writes the two fields of serialized RunOptions that the core needs.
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

// Returns the options with each op timed, unless they have a trace_level of their own.
std::string with_tracing(std::string_view options);

}  // namespace gateway
