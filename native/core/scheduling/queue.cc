#include "core/scheduling/queue.h"

#include <algorithm>

#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr auto kIdleTime = std::chrono::seconds(5);

// A batch is sought among this many times the calls that it could hold.
constexpr int64_t kLookAhead = 8;

Refusal too_late(const Terms& terms) {
  return {Code::kDeadlineExceeded,
          "The call was refused, since the model is too busy to answer within its deadline of " +
              std::to_string(terms.timeout_ms) + " ms. Try again later, or allow it more time."};
}

}  // namespace

Queue::Queue(Run run, const RunTimes& times, std::shared_ptr<Bound> bound, Widths widths,
             std::unique_ptr<Batcher> batcher, Measure measure)
    : run_(std::move(run)),
      measure_(std::move(measure)),
      times_(times),
      bound_(std::move(bound)),
      widths_(widths),
      abreast_(batcher ? static_cast<size_t>(batcher->settings().abreast) : 1),
      batcher_(std::move(batcher)) {
  running_.reserve(widths.brief);
}

// Returns how many runs may go on at once. The oldest run in progress stands for the others.
size_t Queue::width() const {
  const auto time = running_.empty() ? Clock::duration::zero() : running_.front()->expected;
  return time > Clock::duration::zero() && time < kBriefTime ? widths_.brief : widths_.usual;
}

int64_t Queue::rows_of(const Feeds& feeds, const Terms& terms) const {
  const Batcher* joiner = batcher();
  const bool is_plain = terms.run_options.empty() && !terms.trace;
  const int64_t rows = joiner && is_plain ? joiner->rows_of(feeds) : 0;
  return rows > 0 && rows <= joiner->settings().most_rows ? rows : 0;
}

// Returns the most rows for the next batch. Where a run has only some of the processors, one batch
// of all the calls would leave the others idle.
int64_t Queue::share_of(int64_t waiting_rows) const {
  int64_t rows = waiting_rows;
  for (const Slot* slot : running_) rows += slot->rows;
  const auto abreast = static_cast<int64_t>(abreast_);
  return std::min((rows + abreast - 1) / abreast, batcher_->settings().most_rows);
}

// Returns from when a run of that many rows may begin. Once all the processors are in use, a small
// batch would take them from a large one for a few rows, so it waits, unless that is far overdue.
// Before then it waits only a moment, in which the callers of a batch that has ended may be back.
Clock::time_point Queue::room_for(int64_t rows) const {
  if (running_.size() >= width()) return kNever;
  Clock::time_point time{};
  for (const Slot* slot : running_) {
    if (rows == 0 || rows >= slot->rows) continue;
    time = std::max(time, running_.size() < abreast_ ? batch_ended_ + slot->expected / 8
                                                     : slot->start + 2 * slot->expected);
  }
  return time;
}

// Returns when the first call in the queue is to begin, if nothing changes.
Clock::time_point Queue::next_start() const {
  if (waiting_.empty()) return kNever;
  if (waiting_.front().rows == 0) return room_for(0);
  const bool is_full = waiting_rows_ >= batcher_->settings().most_rows;
  return std::max(room_for(waiting_rows_), is_full ? Clock::time_point{} : waiting_.front().due);
}

// Says whether a new call may expect others to join it. Only then does it pay the delay.
bool Queue::has_company(Clock::time_point now) const {
  if (!batcher() || batcher_->delay() == Clock::duration::zero()) return false;
  return !running_.empty() || !waiting_.empty() || now < batch_ended_ + batcher_->delay();
}

// A burst may come before any time is known. Its calls are assumed to cost the same.
Clock::duration Queue::time_of_queue() const {
  if (untimed_ == 0) return waiting_time_;
  const Clock::duration each = times_.at_least(untimed_cost_ / untimed_);
  return waiting_time_ + each * static_cast<int64_t>(untimed_);
}

Clock::duration Queue::time_to_answer(const Entry& entry, Clock::time_point now) const {
  Clock::duration own = entry.time, ahead = time_of_queue();
  size_t runs = running_.size() + waiting_.size();
  int64_t rows = 0;
  if (entry.rows > 0) {
    // It and the calls before it fill some batches, whose rows are assumed to cost the same.
    const int64_t all = waiting_rows_ + entry.rows;
    rows = std::min(all, std::max(entry.rows, share_of(all)));
    const uint64_t row_cost = (waiting_cost_ + entry.feeds.cost) / static_cast<uint64_t>(all);
    own = times_.at_least(row_cost * static_cast<uint64_t>(rows));
    ahead = own / rows * (all - rows);
    runs = running_.size() + static_cast<size_t>((all - 1) / rows);
  }
  if (runs < width() && room_for(rows) <= now) return own;
  for (const Slot* slot : running_) {
    ahead += std::max(slot->start + slot->expected - now, Clock::duration::zero());
  }
  return ahead / static_cast<int64_t>(std::max<size_t>(std::min(runs, width()), 1)) + own;
}

std::optional<std::vector<Output>> Queue::run_if_free(const Feeds& feeds, const Terms& terms) {
  Slot slot{.rows = rows_of(feeds, terms), .cost = feeds.cost};
  Bound::Place place;
  std::unique_lock lock(mutex_);
  const auto now = Clock::now();
  if (!waiting_.empty() || room_for(slot.rows) > now) return std::nullopt;
  if (slot.rows > 0 && has_company(now)) return std::nullopt;
  if (bound_->is_stated()) place = bound_->take(feeds.bytes, true);
  begin(slot, now);
  const bool is_crowded = slot.is_crowded;
  lock.unlock();
  if (slot.rows > 0 && terms.meter) terms.meter->batched(slot.rows);
  const auto leave = [&] {
    lock.lock();
    finish(slot);
    rouse();
  };
  try {
    auto outputs =
        run_(feeds,
             {.options = terms.run_options, .is_crowded = is_crowded, .trace = terms.trace.get()});
    leave();
    return outputs;
  } catch (const std::exception&) {
    leave();
    throw;
  }
}

void Queue::add(std::shared_ptr<Job> job, Feeds feeds, bool is_patient, bool may_leave) {
  const Terms& terms = job->terms;
  const int64_t rows = rows_of(feeds, terms);
  Entries added;
  Entry& entry = added.emplace_back(
      Entry{bound_->take(feeds.bytes, is_patient), std::move(job), std::move(feeds), rows});
  if (may_leave) entry.feeds.own();
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  const Clock::duration left = terms.deadline() - now;
  entry.time = times_.at_least(entry.feeds.cost);
  // An idle queue takes any call, since an estimate can be wrong. A busy one keeps a fifth of the
  // time in hand, or its calls would end at the very edge of their deadlines, and half of them past
  // it.
  const bool is_idle = running_.empty() && waiting_.empty();
  if (terms.timeout_ms > 0 && !is_idle && time_to_answer(entry, now) > left - left / 5) {
    throw too_late(terms);
  }
  if (rows > 0 && has_company(now)) {
    entry.due = now + std::min(batcher_->delay(), left / 2 - entry.time);
  }
  if (workers_ == 0) start_worker();
  entries_.emplace(entry.job.get(), added.begin());
  count(entry, 1);
  // A call that must not wait as long as those before it brings them forward.
  for (auto before = waiting_.rbegin(); before != waiting_.rend() && before->due > entry.due;
       ++before) {
    before->due = entry.due;
  }
  waiting_.splice(waiting_.end(), added);
  rouse();
}

// Adds a call to the sums over the queue, or takes it out of them.
void Queue::count(const Entry& entry, int sign) {
  const uint64_t cost = static_cast<uint64_t>(sign) * entry.feeds.cost;
  waiting_rows_ += sign * entry.rows;
  waiting_cost_ += cost;
  waiting_time_ += sign * entry.time;
  if (entry.time == Clock::duration::zero()) {
    untimed_ += static_cast<uint64_t>(sign);
    untimed_cost_ += cost;
  }
}

void Queue::take(Entries::iterator entry, Entries& into) {
  count(*entry, -1);
  into.splice(into.end(), waiting_, entry);
}

void Queue::withdraw(const Job& job) {
  Entries withdrawn;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.extract(&job);
  if (!found) return;
  if (Slot* slot = found.mapped()->slot) {
    if (--slot->wanted == 0) slot->stop.request_stop();
  } else {
    take(found.mapped(), withdrawn);
  }
}

// Takes the calls that would now end too late from the front of the queue. The last one stays if
// nothing else runs, since it is in nobody's way.
void Queue::shed(Entries& hopeless, Clock::time_point now) {
  while (!waiting_.empty()) {
    const Entry& first = waiting_.front();
    const bool is_alone = running_.empty() && waiting_.size() == 1;
    const auto time = is_alone ? Clock::duration{} : times_.at_least(first.feeds.cost);
    if (now + time < first.job->terms.deadline()) return;
    entries_.erase(first.job.get());
    take(waiting_.begin(), hopeless);
  }
}

// Takes the first call, and as many of the next as fit it and its deadline with time in hand.
void Queue::choose(Slot& slot, Clock::time_point now) {
  const Entry& first = waiting_.front();
  const int64_t most = batcher() && first.rows > 0 ? share_of(waiting_rows_) : 0;
  Clock::time_point deadline = kNever;
  int64_t looks = kLookAhead * most + 1;
  for (auto next = waiting_.begin(); next != waiting_.end() && looks-- > 0;) {
    const auto entry = next++;
    const auto earliest = std::min(deadline, entry->job->terms.deadline());
    if (&*entry != &first) {
      if (slot.rows >= most) return;
      if (entry->rows == 0 || slot.rows + entry->rows > most) continue;
      if (entry->lengths != first.lengths) continue;
      if (!batcher_->can_join(first.feeds, entry->feeds)) continue;
      const uint64_t cost = slot.cost + entry->feeds.cost;
      if (now + times_.at_least(cost) * 5 / 4 >= earliest) continue;
    }
    deadline = earliest;
    slot.rows += entry->rows;
    slot.cost += entry->feeds.cost;
    ++slot.wanted;
    entry->slot = &slot;
    take(entry, slot.entries);
  }
}

void Queue::begin(Slot& slot, Clock::time_point now) {
  slot.start = now;
  slot.is_crowded = !running_.empty();
  slot.expected = times_.at_least(slot.cost);
  running_.push_back(&slot);
}

void Queue::finish(Slot& slot) {
  if (slot.entries.size() > 1) batch_ended_ = Clock::now();
  std::erase(running_, &slot);
}

void Queue::start_worker() {
  start_thread("gateway-worker", [queue = shared_from_this()] { queue->work(); });
  ++workers_;
  ++idle_;
}

// Sees to it that a worker looks at the queue, if a call in it could begin.
void Queue::rouse() {
  if (next_start() == kNever) return;
  if (idle_ > 0) return changed_.notify_one();
  try {
    if (workers_ < width()) start_worker();
  } catch (const Error&) {
    // The workers that there are will come to it.
  }
}

// Finds the padded lengths of calls that could otherwise be joined, and puts the calls back. One
// that cannot be measured is left to run alone, where it fails in its own words.
void Queue::measure(Slot& slot, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  for (Entry& entry : slot.entries) {
    try {
      if (!entry.job->has_ended()) {
        entry.lengths = measure_(entry.feeds, entry.job->terms.deadline());
      }
    } catch (const std::exception&) {
      entry.rows = 0;
    }
  }
  lock.lock();
  std::erase(running_, &slot);
  slot.entries.remove_if([&](const Entry& entry) { return !entries_.contains(entry.job.get()); });
  for (Entry& entry : slot.entries) {
    entry.slot = nullptr;
    count(entry, 1);
  }
  waiting_.splice(waiting_.begin(), slot.entries);
}

void Queue::serve(Slot& slot, std::unique_lock<std::mutex>& lock) {
  const Terms& terms = slot.entries.front().job->terms;
  const bool is_crowded = slot.is_crowded;
  lock.unlock();
  std::vector<Member> members;
  for (const Entry& entry : slot.entries) {
    members.push_back({&entry.feeds, entry.job.get()});
    if (terms.meter) terms.meter->waited(slot.start - entry.job->terms.start);
  }
  if (slot.rows > 0 && terms.meter) terms.meter->batched(slot.rows);
  const RunOnce run = [&](const Feeds& feeds, Clock::time_point deadline) {
    return run_(
        feeds, {deadline, terms.run_options, is_crowded, slot.stop.get_token(), terms.trace.get()});
  };
  if (members.size() == 1) {
    answer_alone(members[0], run);
  } else {
    batcher_->answer(members, run);
  }
  lock.lock();
  finish(slot);
  for (const Entry& entry : slot.entries) entries_.erase(entry.job.get());
  ++idle_;  // or a caller's next call would start another worker, with caches of its own
  lock.unlock();
  // A caller that has its answer must find its place free and its inputs freed.
  std::vector<std::shared_ptr<Job>> jobs;
  for (Entry& entry : slot.entries) jobs.push_back(std::move(entry.job));
  slot.entries.clear();
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (members[i].outcome) jobs[i]->end(std::move(*members[i].outcome));
  }
  members.clear();
  jobs.clear();
  lock.lock();
  --idle_;
}

void Queue::work() {
  std::unique_lock lock(mutex_);
  --idle_;
  for (auto now = Clock::now(), busy = now; !is_shut_; now = Clock::now()) {
    if (const Clock::time_point start = next_start(); start > now) {
      if (waiting_.empty() && now - busy >= kIdleTime) break;
      ++idle_;
      changed_.wait_until(lock, std::min(start, now + kIdleTime));
      --idle_;
      continue;
    }
    Entries hopeless;
    shed(hopeless, now);
    if (!hopeless.empty()) {
      lock.unlock();
      for (; !hopeless.empty(); hopeless.pop_front()) {
        hopeless.front().place.reset();
        hopeless.front().job->refuse(too_late(hopeless.front().job->terms));
      }
      lock.lock();
      continue;
    }
    Slot slot{.stop = std::stop_source()};
    choose(slot, now);
    begin(slot, now);
    rouse();
    if (measure_ && slot.entries.size() > 1 && !slot.entries.front().lengths) {
      measure(slot, lock);
    } else {
      serve(slot, lock);
    }
    busy = Clock::now();
  }
  --workers_;
}

void Queue::shut() {
  const std::lock_guard lock(mutex_);
  is_shut_ = true;
  if (running_.empty()) {  // or an idle worker would free the model, some time later
    run_ = nullptr;
    measure_ = nullptr;
  }
  changed_.notify_all();
}

}  // namespace gateway
