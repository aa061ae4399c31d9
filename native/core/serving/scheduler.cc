#include "core/serving/scheduler.h"

#include <algorithm>

#include "core/engine/run_options.h"
#include "core/serving/callers.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr int64_t kLongestTimeoutMs = 1'000'000'000'000;  // the clock would overflow
constexpr int64_t kSoonMs = 1000;
constexpr int kWaiters = 128;  // calls of one route that may wait for each other inside the graph

// Says whether no thread waits in the core for such a call.
bool is_unattended(Manner manner) { return manner == Manner::kAsync || manner == Manner::kParking; }

// Makes a model, and has `freed` become ready when it has gone.
std::shared_ptr<Model> make_model(const Plan& plan, std::shared_future<void>& freed) {
  struct Watched {
    std::promise<void> broken_last;
    std::optional<Model> model;
  };
  const auto watched = std::make_shared<Watched>();
  freed = watched->broken_last.get_future();
  return {watched, &watched->model.emplace(plan)};
}

// A run by graph names may take a ragged value in parts, which have no rows of their own.
bool has_ports_of(const Route& route, const Route& signature) {
  const auto are_among = [](const std::vector<Port>& ports, const std::vector<Port>& all) {
    return std::ranges::all_of(ports, [&](const Port& port) {
      return std::ranges::any_of(all, [&](const Port& own) {
        return std::ranges::equal(port.parts, own.parts, {}, &Endpoint::tensor, &Endpoint::tensor);
      });
    });
  };
  return are_among(route.inputs, signature.inputs) && are_among(route.outputs, signature.outputs);
}

}  // namespace

Scheduler::Scheduler(const Plan& plan)
    : model_(make_model(plan, freed_)),
      bound_(std::make_shared<Bound>(plan.name, plan.max_pending)),
      width_(plan.width),
      timeout_ms_(plan.timeout_ms),
      batching_(plan.batching) {}

Scheduler::~Scheduler() {
  model_->cancel();
  for (const auto& [id, lane] : lanes_) lane->shut();
}

void Scheduler::allow_batching(RouteId signature, const Names& lengths) {
  batched_[static_cast<int>(signature)] = model_->route(model_->divert(signature, lengths)).fetches;
}

bool Scheduler::may_batch(const Route& route) const {
  return batched_.contains(route.signature) &&
         has_ports_of(route, model_->route(static_cast<RouteId>(route.signature)));
}

Lane& Scheduler::lane(RouteId id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = lanes_.find(id); found != lanes_.end()) return *found->second;
  const Route& route = model_->route(id);
  auto batcher = may_batch(route) ? std::make_unique<Batcher>(route, batching_) : nullptr;
  Measure measure;
  if (batcher && !batched_.at(route.signature).empty()) {
    measure = [model = model_, id, lengths = batched_.at(route.signature)](
                  const Feeds& feeds, Clock::time_point deadline) {
      return model->integers(id, feeds, lengths, deadline);
    };
  }
  const auto run = [model = model_, id](const Feeds& feeds, const RunTerms& terms) {
    return model->run(id, feeds, terms);
  };
  const auto width = static_cast<size_t>(batcher       ? batching_.width
                                         : route.waits ? std::max(width_, kWaiters)
                                                       : width_);
  // A brief loop or wait says nothing of the next, and the pool has threads only for the width.
  const bool may_widen =
      (!batcher || measure) && !route.loops && !route.waits && route.run_on != RunOn::kPool;
  const Lane::Widths widths{width, may_widen ? 2 * width : width};
  return *lanes_
              .emplace(id, std::make_shared<Lane>(run, bound_, widths, std::move(batcher),
                                                  std::move(measure)))
              .first->second;
}

// Returns nothing if a worker must run the call.
std::optional<std::vector<Output>> Scheduler::run_here(RouteId id, const Feeds& feeds,
                                                       const Terms& terms, Manner manner,
                                                       bool is_crowded) {
  const RunTerms directly{
      .options = terms.run_options, .is_crowded = is_crowded, .trace = terms.trace.get()};
  if (manner == Manner::kOwn) return model_->run(id, feeds, directly);
  const Route& route = model_->route(id);
  const Length length = model_->length(id, feeds);
  // The next call of a loop, or of a graph that XLA may compile again, can take any time.
  const Length known = route.loops || route.run_on == RunOn::kPool ? Length::kLong : length;
  const Length needed = manner == Manner::kParking         ? Length::kInstant
                        : manner == Manner::kInterruptible ? Length::kBrief
                                                           : Length::kLong;
  if (manner == Manner::kAsync || terms.timeout_ms > 0 || known < needed || !has_stack_to_spare()) {
    return std::nullopt;
  }
  // A call that writes may wait inside a custom op, so it is not made to wait for a worker.
  const Caller caller(width_);
  if (!caller.should_run(length == Length::kSmall, model_->primitives(id)) &&
      route.run_on == RunOn::kAuto && !model_->writes_state(id)) {
    return std::nullopt;
  }
  // Long calls take turns, unless they may be waiting for each other or were given their thread.
  const bool takes_turns = length == Length::kLong && (route.is_pure || route.loops) &&
                           !route.waits && route.run_on != RunOn::kCaller;
  if (takes_turns || batched_.contains(route.signature)) {
    Lane& own = lane(id);
    if (takes_turns || own.batcher()) return own.run_if_free(feeds, terms);
  }
  const Bound::Place place = bound_->is_stated() ? bound_->take(feeds.bytes, true) : nullptr;
  return model_->run(id, feeds, directly);
}

std::shared_ptr<Job> Scheduler::hand_over(RouteId id, Feeds feeds, const Terms& terms,
                                          const CallOptions& options, const Renew& renew) {
  const bool has_deadline = terms.timeout_ms > 0;
  const bool is_async = options.manner == Manner::kAsync;
  const bool may_leave = has_deadline || options.manner != Manner::kBlocking;
  if (may_leave && !is_async && options.interrupted && options.interrupted()) throw interruption();
  Lane& own = lane(id);
  auto job = std::make_shared<Job>(terms, own.weak_from_this(), renew());
  own.add(job, std::move(feeds), !has_deadline && !is_async, may_leave);
  if (is_unattended(options.manner)) job->set_alarm();
  return job;
}

Terms terms_of(const CallOptions& options, int64_t timeout_ms) {
  int64_t asked = options.timeout_ms;
  if (asked == 0 && !options.run_options.empty()) asked = timeout_in(options.run_options);
  if (asked != 0) timeout_ms = asked;
  // TensorFlow prepares a route again for a brake. That would undo the warm-up of every script, and
  // of calls whose deadline stops them soon enough.
  const bool may_be_cancelled =
      timeout_ms > 0 ? timeout_ms > kSoonMs : is_unattended(options.manner);
  return {Clock::now() - options.waited,
          std::min(timeout_ms, kLongestTimeoutMs),
          options.run_options,
          nullptr,
          may_be_cancelled,
          options.trace};
}

Reply Scheduler::call(RouteId id, std::span<const Argument> arguments, const CallOptions& options,
                      bool is_crowded, const Renew& renew) {
  Terms terms = terms_of(options, timeout_ms_);
  if (options.manner != Manner::kOwn) terms.meter = model_->meter_of(model_->route(id));
  if (terms.meter) terms.meter->began();
  std::shared_ptr<Job> job;
  try {
    const int64_t traced_start = terms.trace ? Trace::now() : 0;
    Feeds feeds = model_->prepare(id, arguments);
    if (terms.trace) terms.trace->add(Trace::kConvert, traced_start);
    if (auto outputs = run_here(id, feeds, terms, options.manner, is_crowded)) {
      if (terms.meter && options.waited.count() > 0) terms.meter->waited(options.waited);
      if (terms.meter) terms.meter->succeeded(Clock::now() - terms.start);
      return {std::move(*outputs)};
    }
    job = hand_over(id, std::move(feeds), terms, options, renew);
  } catch (const std::exception& error) {
    const bool is_refusal = dynamic_cast<const Refusal*>(&error) != nullptr;
    if (terms.meter) terms.meter->failed(current_error().code(), is_refusal);
    throw;
  }
  if (is_unattended(options.manner)) return {.job = job};
  const bool listens = options.manner == Manner::kInterruptible || terms.timeout_ms > 0;
  return {job->wait(listens ? options.interrupted : nullptr)};
}

std::string Scheduler::try_rows(RouteId signature,
                                std::span<const std::vector<Argument>> requests) {
  std::vector<Feeds> fed;
  for (const auto& arguments : requests) {
    try {
      fed.push_back(model_->prepare(signature, arguments));
    } catch (const Error&) {
      // It was recorded for a model that has changed since.
    }
  }
  return Batcher(model_->route(signature), {})
      .try_rows(fed, [&](const Feeds& feeds, Clock::time_point) {
        return model_->run(signature, feeds, {});
      });
}

}  // namespace gateway
