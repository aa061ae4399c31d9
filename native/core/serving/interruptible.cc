#include "core/serving/interruptible.h"

#include <chrono>
#include <thread>

namespace gateway {

std::vector<Tensor> run_interruptibly(std::packaged_task<std::vector<Tensor>()> work,
                                      const std::function<bool()>& interrupted) {
  auto future = work.get_future();
  std::thread worker(std::move(work));
  while (future.wait_for(std::chrono::milliseconds(25)) != std::future_status::ready) {
    if (!interrupted()) continue;
    worker.detach();
    throw Error(Code::kCancelled, "The call was interrupted.");
  }
  worker.join();
  return future.get();
}

}  // namespace gateway
