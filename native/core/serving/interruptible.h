// Runs a call on a thread of its own, so that the caller can stop waiting for it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/session.h"

namespace gateway {

// Polls `interrupted` on the calling thread, and throws kCancelled once it returns true. The run
// then keeps the session alive until it ends.
std::vector<Tensor> run_interruptibly(std::shared_ptr<const Session> session, std::string options,
                                      Feeds feeds, std::vector<TF_Output> fetches,
                                      std::vector<TF_Operation*> targets,
                                      const std::function<bool()>& interrupted);

}  // namespace gateway
