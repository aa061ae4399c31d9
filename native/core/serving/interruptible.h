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
                                      Feeds feeds, const Route& route,
                                      const std::function<bool()>& interrupted);

}  // namespace gateway
