// Starts the core's own threads, and says whether a caller's thread can run a graph.
#pragma once

#include <functional>
#include <future>

namespace gateway {

// Does the work on a new thread that nobody joins. The thread has a deep stack, and takes none of
// the application's signals. Throws kResourceExhausted if the system has no thread to give.
void start_thread(const char* name, std::function<void()> work);

// Does the same, and returns a future for the work's end. It is not valid if no thread could start.
std::future<void> start_task(const char* name, std::function<void()> work);

// Says whether the calling thread has enough stack left for TensorFlow's kernels.
bool has_stack_to_spare();

}  // namespace gateway
