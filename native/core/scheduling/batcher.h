// Answers several calls with one run, and checks that each gets what it would have got alone.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/engine/route.h"
#include "core/scheduling/job.h"
#include "core/values/slices.h"

namespace gateway {

// Stands for one call among those that a run answers.
struct Member {
  const Feeds* feeds;
  const Job* job = nullptr;             // null in a check at load
  std::optional<Outcome> outcome = {};  // none if its caller gave up before it began
};

// Runs a route once. What can be stopped is stopped at the deadline.
using RunOnce = std::function<std::vector<Output>(const Feeds&, Clock::time_point deadline)>;

// Runs one call by itself.
void answer_alone(Member& member, const RunOnce& run);

// Says whether a signature may still be batched. All its routes have one in common.
struct Licence {
  explicit Licence(std::string words) : warning(std::move(words)) {}

  const std::string warning;  // for the log, up to the reason
  std::atomic<bool> is_revoked{false};
};

// Batches the calls of one route. Any number of threads may use it at once.
class Batcher {
 public:
  // The route must outlive it.
  Batcher(const Route& route, Batching settings, std::shared_ptr<Licence> licence);

  const Batching& settings() const { return settings_; }
  Clock::duration delay() const { return std::chrono::microseconds(settings_.delay_us); }
  bool is_on() const { return !licence_->is_revoked.load(std::memory_order_relaxed); }

  // Returns how many rows a call has, or zero if it cannot be joined to any other.
  int64_t rows_of(const Feeds& feeds) const;

  bool can_join(const Feeds& one, const Feeds& other) const;

  // Gives each member its own outcome. Returns whether that took a single run. If batching proves
  // unsound, they run alone, and the licence is revoked with a warning.
  bool answer(std::span<Member> members, const RunOnce& run);

  // Checks some rows of these requests. Returns why the licence was revoked, or nothing.
  std::string vet(std::span<const Feeds> requests, const RunOnce& run);

 private:
  // Says how an attempt at a batch went.
  struct Report {
    bool took_one_run = false;
    std::string flaw = {};  // why batching is unsound, if it proved so
  };

  Report attempt(std::span<Member> members, const RunOnce& run);
  Report in_halves(std::span<Member> members, const RunOnce& run, const Error& error);
  Feeds joined(std::span<const Member> members) const;
  Feeds cut(const Feeds& feeds, int64_t begin, int64_t end) const;
  std::string compare(const Feeds& alone, const Member& member, std::span<const double> margins,
                      const RunOnce& run) const;
  std::string check(std::span<const Member> members, const Feeds& feeds,
                    std::span<const Output> outputs, const RunOnce& run);

  const Route& route_;
  const Batching settings_;
  const std::shared_ptr<Licence> licence_;
  std::atomic<int> proofs_{0};         // batches of unlike calls that were checked in full
  std::atomic<int64_t> credit_ns_{0};  // the time that may be spent on further checks
  std::atomic<size_t> checks_{0};
};

}  // namespace gateway
