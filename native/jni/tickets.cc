#include "tickets.h"

#include "core/util/immortal.h"

namespace gateway::jni {

Ticket Tickets::issue(std::shared_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  jobs_.emplace(++last_, std::move(job));
  return last_;
}

std::shared_ptr<Job> Tickets::find(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(ticket);
  return found == jobs_.end() ? nullptr : found->second;
}

void Tickets::announce(Ticket ticket) {
  if (const auto job = find(ticket)) job->announce(mailbox_, ticket);
}

void Tickets::cancel(Ticket ticket) {
  if (const auto job = find(ticket)) job->cancel();
}

std::shared_ptr<Job> Tickets::redeem(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  auto taken = jobs_.extract(ticket);
  if (!taken) throw Error(Code::kInternal, "The call has been collected already.");
  return std::move(taken.mapped());
}

Tickets& tickets() {
  static Immortal<Tickets> immortal;
  return immortal.value;
}

}  // namespace gateway::jni
