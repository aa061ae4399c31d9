// Runs a call on a thread of its own, so that the caller can stop waiting for it.
#pragma once

#include <functional>
#include <future>
#include <vector>

#include "core/tf/tensor.h"

namespace gateway {

// Polls `interrupted` on the calling thread, and throws kCancelled once it returns true. The work
// then goes on until it ends, so it must own all that it uses.
std::vector<Tensor> run_interruptibly(std::packaged_task<std::vector<Tensor>()> work,
                                      const std::function<bool()>& interrupted);

}  // namespace gateway
