#include "core/scheduling/mailbox.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "core/util/error.h"

namespace gateway {

Mailbox::~Mailbox() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Mailbox::post(Ticket ticket) {
  {
    const std::lock_guard lock(mutex_);
    if (tickets_.empty() && descriptor_ >= 0) eventfd_write(descriptor_, 1);
    tickets_.push_back(ticket);
  }
  posted_.notify_one();
}

Ticket Mailbox::take(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  if (patience > Clock::duration::zero()) {
    posted_.wait_for(lock, patience, [&] { return !tickets_.empty(); });
  }
  if (tickets_.empty()) return 0;
  const Ticket ticket = tickets_.front();
  tickets_.pop_front();
  if (eventfd_t count = 0; tickets_.empty() && descriptor_ >= 0) eventfd_read(descriptor_, &count);
  return ticket;
}

int Mailbox::descriptor() {
  const std::lock_guard lock(mutex_);
  if (descriptor_ < 0) descriptor_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (descriptor_ >= 0) return descriptor_;
  throw Error(Code::kResourceExhausted,
              "The process has no file descriptor left to wait on. Raise its limit on open files.");
}

}  // namespace gateway
