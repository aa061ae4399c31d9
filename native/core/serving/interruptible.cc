#include "core/serving/interruptible.h"

#include <chrono>
#include <future>
#include <thread>

namespace gateway {

std::vector<Tensor> run_interruptibly(std::shared_ptr<const Session> session, std::string options,
                                      Feeds feeds, std::vector<TF_Output> fetches,
                                      std::vector<TF_Operation*> targets,
                                      const std::function<bool()>& interrupted) {
  std::promise<std::vector<Tensor>> promise;
  auto future = promise.get_future();
  std::thread worker([session = std::move(session), options = std::move(options),
                      feeds = std::move(feeds), fetches = std::move(fetches),
                      targets = std::move(targets), promise = std::move(promise)]() mutable {
    try {
      promise.set_value(session->run(options, feeds, fetches, targets));
    } catch (const std::exception&) {
      promise.set_exception(std::current_exception());
    }
  });
  while (future.wait_for(std::chrono::milliseconds(25)) != std::future_status::ready) {
    if (!interrupted()) continue;
    worker.detach();
    throw Error(Code::kCancelled, "The call was interrupted.");
  }
  worker.join();
  return future.get();
}

}  // namespace gateway
