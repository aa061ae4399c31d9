// Queues the calls of one route, and limits how many run at once. Each queue has its own workers,
// so a busy route takes no thread from another.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <unordered_map>

#include "core/scheduling/batcher.h"
#include "core/scheduling/bound.h"
#include "core/scheduling/job.h"
#include "core/scheduling/run_times.h"

namespace gateway {

// Decides when each call of a route runs, and beside which others. It is thread-safe. A worker
// starts when it is needed, keeps the queue alive, and ends when it has been idle for a while.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  using Run = std::function<std::vector<Output>(const Feeds&, const RunTerms&)>;

  // Says how many runs may go on at once. Between the small ops of a few brief runs, TensorFlow's
  // pool spins in search of work, and more such runs keep it fed.
  struct Widths {
    size_t usual;
    size_t brief;  // while a run takes under 10 ms
  };

  // `batcher` is null unless calls may be joined. Given `measure`, only those of the same padded
  // lengths are.
  Queue(Run run, const RunTimes& times, std::shared_ptr<Bound> bound, Widths widths,
        std::unique_ptr<Batcher> batcher, Measure measure = {});

  const Batcher* batcher() const { return batcher_.get(); }

  // Runs a call on this thread if a slot is free now, and else returns nothing.
  std::optional<std::vector<Output>> run_if_free(const Feeds& feeds, const Terms& terms);

  // Queues a job, or throws Refusal. `Bound::take` says what a patient one is. If its caller may
  // leave before the run has ended, what is borrowed is copied.
  void add(std::shared_ptr<Job> job, Feeds feeds, bool is_patient, bool may_leave);

  // Takes a job out of the queue. If it has begun, its run is asked to stop once nobody wants it.
  void withdraw(const Job& job);

  // Has the workers end as soon as they are idle. No job may be waiting.
  void shut();

 private:
  struct Slot;

  // Keeps a job while it waits or runs.
  struct Entry {
    Bound::Place place;
    std::shared_ptr<Job> job;
    Feeds feeds;
    int64_t rows = 0;            // zero if it cannot be joined to another
    Clock::time_point due = {};  // until then it may wait for others to join
    Clock::duration time = {};   // the time that it was expected to take, or zero if unknown
    Slot* slot = nullptr;        // once it has begun
    std::optional<std::vector<int64_t>> lengths = {};  // once it has been measured
  };
  using Entries = std::list<Entry>;

  // Describes a run that has begun, for one call or a batch. It lies on its thread's stack.
  struct Slot {
    Entries entries = {};  // none if the caller runs its own call
    int64_t rows = 0;
    uint64_t cost = 0;
    Clock::time_point start = {};
    Clock::duration expected = {};
    bool is_crowded = false;
    size_t wanted = 0;  // by this many callers
    std::stop_source stop{std::nostopstate};
  };

  int64_t rows_of(const Feeds& feeds, const Terms& terms) const;
  int64_t share_of(int64_t waiting_rows) const;
  Clock::time_point room_for(int64_t rows) const;
  Clock::time_point next_start() const;
  bool has_company(Clock::time_point now) const;
  size_t width() const;
  Clock::duration time_of_queue() const;
  Clock::duration time_to_answer(const Entry& entry, Clock::time_point now) const;
  void count(const Entry& entry, int sign);
  void take(Entries::iterator entry, Entries& into);
  void shed(Entries& hopeless, Clock::time_point now);
  void choose(Slot& slot, Clock::time_point now);
  void begin(Slot& slot, Clock::time_point now);
  void finish(Slot& slot);
  void start_worker();
  void rouse();
  void measure(Slot& slot, std::unique_lock<std::mutex>& lock);
  void serve(Slot& slot, std::unique_lock<std::mutex>& lock);
  void work();

  Run run_;  // these two keep the model alive
  Measure measure_;
  const RunTimes& times_;  // which are the model's
  const std::shared_ptr<Bound> bound_;
  const Widths widths_;
  const size_t abreast_;
  const std::unique_ptr<const Batcher> batcher_;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  Entries waiting_;
  std::unordered_map<const Job*, Entries::iterator> entries_;  // those that are still wanted
  int64_t waiting_rows_ = 0;
  uint64_t waiting_cost_ = 0;
  Clock::duration waiting_time_{};
  uint64_t untimed_ = 0;  // the waiting calls whose time is unknown
  uint64_t untimed_cost_ = 0;
  std::vector<Slot*> running_;
  Clock::time_point batch_ended_ = Clock::time_point::min();  // when the last batch ended
  size_t workers_ = 0;
  size_t idle_ = 0;
  bool is_shut_ = false;
};

}  // namespace gateway
