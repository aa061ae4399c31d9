#include "core/serving/scheduler.h"

#include <algorithm>

#include "core/serving/callers.h"
#include "core/session/run_options.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr int64_t kLongestTimeoutMs = 1'000'000'000'000;  // the clock would overflow
constexpr int kWaiters = 128;  // calls of one route that may wait for each other inside the graph

// Says whether the call may wait for as long as it takes.
bool is_patient(const Terms& terms, Manner manner) {
  return terms.timeout_ms == 0 && manner != Manner::kAsync;
}

Feeds prepare(const Model& model, const Model::Selection& selection,
              std::span<const Argument> arguments, const Terms& terms) {
  const int64_t start = terms.trace ? Trace::now() : 0;
  Feeds feeds = model.prepare(selection, arguments);
  if (terms.trace) terms.trace->add(Trace::kConvert, start);
  return feeds;
}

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
  for (const auto& [id, queue] : queues_) queue->shut();
}

void Scheduler::allow_batching(RouteId signature, const Names& lengths) {
  auto& fetches = batched_[static_cast<int>(signature)];
  for (const std::string& name : lengths) fetches.push_back(model_->tensor(name));
}

bool Scheduler::may_batch(const Route& route) const {
  return batched_.contains(route.signature) &&
         has_ports_of(route, model_->route(static_cast<RouteId>(route.signature)));
}

Queue& Scheduler::queue(RouteId id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = queues_.find(id); found != queues_.end()) return *found->second;
  const Route& route = model_->route(id);
  const bool is_batched = may_batch(route);
  const bool pads_itself = is_batched && !batched_.at(route.signature).empty();
  // A user who asks for padding, or for certain sizes, gets exactly those.
  const bool shares = model_->shares_a_partition(id) && !batching_.pads && batching_.sizes.empty();
  const Batcher::Joining joining = !shares       ? Batcher::Joining::kAlike
                                   : pads_itself ? Batcher::Joining::kApart
                                                 : Batcher::Joining::kAny;
  auto batcher = is_batched ? std::make_unique<Batcher>(route, batching_, joining) : nullptr;
  Measure measure;
  if (pads_itself && !shares) {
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
  const Queue::Widths widths{width, may_widen ? 2 * width : width};
  return *queues_
              .emplace(id, std::make_shared<Queue>(run, model_->times(id), bound_, widths,
                                                   std::move(batcher), std::move(measure)))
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
  const Clock::duration time = model_->times(id).typical(feeds.cost, is_crowded);
  // These callers must stay responsive, so they run only what is certain to end soon.
  if (manner == Manner::kParking || manner == Manner::kInterruptible) {
    const bool is_short = manner == Manner::kParking ? time < kInstantTime : time < kBriefTime;
    if (route.time_varies || !is_short) return std::nullopt;
  }
  if (manner == Manner::kAsync || terms.timeout_ms > 0 || !has_stack_to_spare())
    return std::nullopt;
  // A call that writes may wait inside a custom op, so it is not made to wait for a worker.
  const Caller caller(width_);
  if (!caller.should_run(time < kSmallTime, model_->primitives(id)) &&
      route.run_on == RunOn::kAuto && !model_->writes_state(id)) {
    return std::nullopt;
  }
  // Long calls need a slot, unless they may be waiting for each other or were given their thread.
  const bool needs_slot = time >= kBriefTime && (route.is_pure || route.loops) && !route.waits &&
                          route.run_on != RunOn::kCaller;
  if (needs_slot || batched_.contains(route.signature)) {
    Queue& own = queue(id);
    if (needs_slot || own.batcher()) return own.run_if_free(feeds, terms);
  }
  const Bound::Place place = bound_->is_stated() ? bound_->take(feeds.bytes, true) : nullptr;
  return model_->run(id, feeds, directly);
}

Terms terms_of(const CallOptions& options, int64_t timeout_ms) {
  int64_t asked = options.timeout_ms;
  if (asked == 0 && !options.run_options.empty()) asked = timeout_in(options.run_options);
  if (asked != 0) timeout_ms = asked;
  return {Clock::now(), std::min(timeout_ms, kLongestTimeoutMs), options.run_options, nullptr,
          options.trace};
}

Reply Scheduler::call(SelectorId selector, std::span<const Argument> arguments,
                      const CallOptions& options, bool is_crowded, const Renew& renew,
                      std::shared_ptr<const Layout> layout) {
  const Model::Selection& selection = model_->selection(selector);
  const Manner manner = options.manner;
  Terms terms = terms_of(options, timeout_ms_);
  if (manner != Manner::kOwn) terms.meter = model_->meter_of(model_->route(selection.route));
  if (terms.meter) terms.meter->began();
  try {
    Feeds feeds = prepare(*model_, selection, arguments, terms);
    if (auto outputs = run_here(selection.route, feeds, terms, manner, is_crowded)) {
      if (terms.meter) terms.meter->succeeded(Clock::now() - terms.start);
      return {std::move(*outputs), nullptr, std::move(layout)};
    }
    const bool may_leave = terms.timeout_ms > 0 || manner != Manner::kBlocking;
    if (may_leave && manner != Manner::kAsync && options.interrupted && options.interrupted()) {
      throw interruption();
    }
    Queue& own = queue(selection.route);
    const auto job = std::make_shared<Job>(terms);
    job->assign(own.weak_from_this(), renew(), std::move(layout));
    own.add(job, std::move(feeds), is_patient(terms, manner), may_leave);
    if (is_unattended(manner)) job->set_alarm();
    return {.job = job};
  } catch (const std::exception& error) {
    const bool is_refusal = dynamic_cast<const Refusal*>(&error) != nullptr;
    if (terms.meter) terms.meter->failed(current_error().code(), is_refusal);
    throw;
  }
}

void Scheduler::resume(const std::shared_ptr<Job>& job, SelectorId selector,
                       std::span<const Argument> arguments, Manner manner,
                       std::shared_ptr<const void> lease, std::shared_ptr<const Layout> layout) {
  const Model::Selection& selection = model_->selection(selector);
  Feeds feeds = prepare(*model_, selection, arguments, job->terms);
  Queue& own = queue(selection.route);
  if (!job->assign(own.weak_from_this(), std::move(lease), std::move(layout))) return;
  own.add(job, std::move(feeds), is_patient(job->terms, manner), true);
  if (job->has_ended()) own.withdraw(*job);  // it was cancelled just before it was added
}

std::string Scheduler::try_rows(RouteId signature, std::span<const Request> requests) {
  std::vector<Feeds> fed;
  for (const auto& [selector, arguments] : requests) {
    try {
      const Model::Selection& selection = model_->selection(selector);
      if (selection.route == signature) fed.push_back(model_->prepare(selection, arguments));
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
