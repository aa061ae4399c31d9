// Gives the system back the memory that calls of ever new sizes leave free. Each size leaves holes
// in malloc's heap that the next does not fit, and glibc returns only the heap's free end by
// itself.
#pragma once

#include "core/util/clock.h"

namespace gateway {

void trim_heap();

// Follows a run of another size than the last. Now and then it looks at the process's memory, and
// has the heap trimmed on another thread if that has grown by a tenth since the last trim.
void trim_heap_if_grown(Clock::time_point now);

}  // namespace gateway
