// Keeps the jobs that Java knows by ticket. Handovers.java is the other end.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/scheduling/job.h"

namespace gateway::jni {

// Holds each job from the call that began it until it is redeemed. It is thread-safe.
class Tickets {
 public:
  Ticket issue(std::shared_ptr<Job> job);

  // Has `next_ended` return the ticket once its job has ended.
  void announce(Ticket ticket);
  Ticket next_ended(Clock::duration patience) { return mailbox_->take(patience); }

  // Does nothing once the ticket has been redeemed.
  void cancel(Ticket ticket);

  std::shared_ptr<Job> find(Ticket ticket);
  std::shared_ptr<Job> redeem(Ticket ticket);

 private:
  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::mutex mutex_;  // guards what follows
  std::unordered_map<Ticket, std::shared_ptr<Job>> jobs_;
  Ticket last_ = 0;
};

// Returns those of this class loader.
Tickets& tickets();

}  // namespace gateway::jni
