// Expires the jobs that no thread waits for. One thread does that for the whole process, and ends
// when it has been idle for a second. Any thread may call these functions.
#pragma once

#include <memory>

#include "core/scheduling/job.h"

namespace gateway {

void set_alarm(std::shared_ptr<Job> job);

// Does nothing if the job has no alarm.
void clear_alarm(const Job& job);

}  // namespace gateway
