// Answers several calls with one run. Python has shown that each gets what it would get alone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/scheduling/job.h"
#include "core/session/route.h"
#include "core/values/slices.h"

namespace gateway {

// Stands for one call among those that a run answers.
struct Member {
  const Feeds* feeds;
  const Job* job = nullptr;             // null in a trial at load
  std::optional<Outcome> outcome = {};  // none if its caller gave up before it began
};

// Runs a route once. What can be stopped is stopped at the deadline.
using RunOnce = std::function<std::vector<Output>(const Feeds&, Clock::time_point deadline)>;

// Runs the start of a graph that pads to its longest row, and returns the padded lengths.
using Measure = std::function<std::vector<int64_t>(const Feeds&, Clock::time_point deadline)>;

// Runs one call by itself.
void answer_alone(Member& member, const RunOnce& run);

// Batches the calls of one route. Any number of threads may use it at once.
class Batcher {
 public:
  // Says which calls one run can take.
  enum class Joining {
    kAlike,  // those of the same shapes, which are joined
    kAny,    // any, of which those of the same shapes are joined, and the rest are `Feeds::calls`
    kApart,  // any, which are all `Feeds::calls`, since the graph would pad them to one length
  };

  // The route must outlive it.
  Batcher(const Route& route, Batching settings, Joining joining = Joining::kAlike);

  const Batching& settings() const { return settings_; }
  Clock::duration delay() const { return std::chrono::microseconds(settings_.delay_us); }

  // Returns how many rows a call has, or zero if it cannot be joined to any other.
  int64_t rows_of(const Feeds& feeds) const;

  // Says whether one run can take both.
  bool can_join(const Feeds& one, const Feeds& other) const;

  // Gives each member its own outcome.
  void answer(std::span<Member> members, const RunOnce& run) const;

  // Runs some rows of these requests together and alone. Returns how they differ, or nothing.
  std::string try_rows(std::span<const Feeds> requests, const RunOnce& run) const;

 private:
  using Group = std::vector<Member*>;

  bool are_alike(const Feeds& one, const Feeds& other) const;
  std::vector<Group> grouped(std::span<Member> members) const;
  Feeds joined(const Group& members) const;
  void share_out(const Group& members, int64_t rows, std::span<Output> outputs) const;
  Feeds cut(const Feeds& feeds, int64_t row) const;
  void answer_together(std::span<Member> members, const RunOnce& run) const;

  const Route& route_;
  const Batching settings_;
  const Joining joining_;
};

}  // namespace gateway
