#include "core/serving/model.h"

#include <algorithm>
#include <bit>

#include "core/engine/run_options.h"
#include "core/util/heap.h"

namespace gateway {

Model::Model(const Plan& plan)
    : name_(plan.name),
      caller_thread_options_(plan.caller_thread_options),
      run_on_(plan.run_on),
      default_signature_(plan.default_signature),
      takes_brakes_(plan.takes_brakes),
      allowance_(plan.primitives),
      session_(plan),
      state_(session_, plan),
      compilers_(nodes_named(session_, plan.compilers)),
      meters_(plan.signatures.size()) {
  if (!compilers_.empty()) code_.emplace(session_, plan.free_code);
  for (const SignaturePlan& signature : plan.signatures) {
    Route resolved = signature_route(session_, signature);
    resolved.signature = static_cast<int>(signatures_.size());
    signatures_.push_back(&route(add(std::move(resolved))));
    meters_[signatures_.size() - 1] = kept_meters_.emplace_back(std::make_shared<Meter>()).get();
  }
}

RouteId Model::signature(const std::optional<std::string>& key) const {
  if (!key && default_signature_ >= 0) return static_cast<RouteId>(default_signature_);
  std::string keys;
  for (RouteId id = 0; id < signatures_.size(); ++id) {
    if (key == signatures_[id]->key) return id;
    keys += (id == 0 ? "" : ", ") + signatures_[id]->key;
  }
  throw Error(Code::kNotFound,
              "Model " + quote(name_) + " has no " +
                  (key ? "signature " + quote(*key) : "default signature") +
                  (keys.empty() ? ". It has none at all: feed and fetch its tensors by graph name."
                                : ". Call one of these by name: " + keys + "."));
}

std::string Model::default_key() const {
  return default_signature_ < 0 ? "" : signatures_[static_cast<size_t>(default_signature_)]->key;
}

RouteId Model::respell(RouteId signature, const Names& names) {
  try {
    return remember({{route(signature).key}, names},
                    [&] { return respelled_route(session_, route(signature), names); });
  } catch (const Error& error) {
    if (Meter* meter = meter_of(route(signature))) {
      meter->began();
      meter->failed(error.code());
    }
    throw;
  }
}

RouteId Model::narrow(RouteId id, const Names& outputs) {
  return remember({{std::to_string(id)}, outputs, {}, {}},
                  [&] { return narrowed_route(route(id), outputs); });
}

RouteId Model::divert(RouteId id, const Names& fetches) {
  return remember({{std::to_string(id)}, {}, {}, {}, fetches},
                  [&] { return diverted_route(session_, route(id), fetches); });
}

RouteId Model::by_names(const Names& feeds, const Names& fetches, const Names& targets) {
  return remember({feeds, fetches, targets}, [&] {
    auto ordered = signatures_;
    if (default_signature_ > 0) {
      const auto first = ordered.begin() + default_signature_;
      std::rotate(ordered.begin(), first, first + 1);
    }
    Route route = named_route(session_, ordered, default_signature_ >= 0, feeds, fetches, targets);
    const auto same = std::ranges::find_if(
        ordered, [&](const Route* signature) { return is_part_of(route, *signature); });
    const bool found = same != ordered.end();
    route.run_on = found ? (*same)->run_on : run_on_;
    route.signature = found ? (*same)->signature : -1;
    route.is_pure = found && (*same)->is_pure;
    // Of other nodes it is only known whether the graph has any that need the pool.
    route.loops = found ? (*same)->loops : run_on_ == RunOn::kPool;
    route.waits = found ? (*same)->waits : route.loops;
    const bool borrows = found && std::ranges::any_of((*same)->inputs, &Port::borrows);
    for (Port& port : route.inputs) port.borrows = borrows;
    return route;
  });
}

void Model::extend(const Extension& extension, Parts parts) {
  session_.extend(extension);
  parts_ = std::move(parts);
  shortcuts_.open(session_, signatures_, extension, parts_);
  for (RouteId id = 0; Entry* made = routes_.find(id); ++id) {
    made->shortcuts = shortcuts_.of(made->route, nodes_run_by(made->route));
  }
}

void Model::perform(const Action& action) const {
  const Gate::Pass pass = state_.saves(action) ? state_.snapshot() : nullptr;
  session_.perform(action);
}

std::map<std::string, int64_t> Model::writes() const {
  std::map<std::string, int64_t> counts;
  const std::lock_guard lock(mutex_);
  for (RouteId id = 0; const Entry* made = routes_.find(id); ++id) {
    if (const int64_t runs = made->writing_runs) {
      for (const std::string& node : made->access.writers) counts[node] += runs;
    }
  }
  return counts;
}

void Model::count_in(Meters& meters) {
  for (size_t i = 0; i < meters_.size(); ++i) {
    std::shared_ptr<Meter>& meter = meters[signatures_[i]->key];
    if (!meter) meter = std::make_shared<Meter>();
    meters_[i] = kept_meters_.emplace_back(meter).get();
  }
}

Meter* Model::meter_of(const Route& route) const {
  return route.signature < 0 ? nullptr : meters_[static_cast<size_t>(route.signature)].load();
}

Model::Entry& Model::entry(RouteId id) const {
  if (Entry* found = routes_.find(id)) return *found;
  throw Error(Code::kInternal, "The route does not belong to this model.");
}

RouteId Model::add(Route route) {
  const Nodes nodes = nodes_run_by(route);
  return routes_.append([&](Entry& entry) {
    entry.access = state_.access_of(nodes);
    entry.compiles =
        std::ranges::any_of(compilers_, [&](auto* each) { return nodes.contains(each); });
    entry.admitted = !route.key.empty();
    entry.route = std::move(route);
    entry.shortcuts = shortcuts_.of(entry.route, nodes);
  });
}

void Model::admit(Entry& entry) const {
  const std::lock_guard lock(mutex_);
  if (entry.admitted) return;
  if (named_runs_ == kMostNamedRuns) {
    throw Error(Code::kResourceExhausted,
                "Model " + quote(name_) + " has run " + std::to_string(kMostNamedRuns) +
                    " different sets of feeds, fetches and targets, which is the limit: TensorFlow "
                    "keeps memory for each until the model is closed. Use one of those sets again, "
                    "fetch many tensors in one run, or load the model afresh.");
  }
  ++named_runs_;
  entry.admitted = true;
}

RouteId Model::remember(std::vector<Names> key, const std::function<Route()>& make) {
  const std::lock_guard lock(mutex_);
  if (const auto found = remembered_.find(key); found != remembered_.end()) return found->second;
  const RouteId id = add(make());
  remembered_.emplace(std::move(key), id);
  return id;
}

Feeds Model::prepare(RouteId id, std::span<const Argument> arguments) const {
  Entry& called = entry(id);
  if (!called.route.refusal.empty()) throw Error(Code::kUnimplemented, called.route.refusal);
  Feeds feeds = make_feeds(called.route.inputs, arguments);
  if (!called.admitted) admit(called);
  return feeds;
}

std::vector<int64_t> Model::integers(RouteId id, const Feeds& feeds,
                                     std::span<const TF_Output> fetches,
                                     Clock::time_point deadline) const {
  const Entry& called = entry(id);
  std::optional<XlaCode::Use> use;
  if (called.compiles) use.emplace(*code_, RunTerms{deadline});
  const Visit visit;
  const bool needs_pool = called.route.run_on == RunOn::kPool;
  const std::string options = needs_pool ? with_deadline({}, deadline) : caller_thread_options_;
  std::vector<int64_t> values;
  for (const Tensor& tensor : session_.run(options, feeds, fetches, {})) {
    const auto* first = static_cast<const int64_t*>(tensor.data());
    values.insert(values.end(), first, first + tensor.count());
  }
  return values;
}

Length Model::length(RouteId id, const Feeds& feeds) const {
  return entry(id).lengths.of(feeds.weight);
}

bool Model::brakes(const Route& route, const RunTerms& terms) const {
  return terms.may_be_cancelled && route.loops && takes_brakes_;
}

std::vector<Tensor> Model::run_on(const Entry& entry, const Shortcut* shortcut, const Feeds& feeds,
                                  const RunTerms& terms, bool on_caller) const {
  const auto options = [&] {
    return on_caller ? caller_thread_options_ : with_deadline(terms.options, terms.deadline);
  };
  const Route& route = entry.route;
  if (shortcut && shortcut->tail && !brakes(route, terms)) {
    auto outputs = shortcut->tail->run(session_, options(), feeds, terms.trace);
    if (outputs) return std::move(*outputs);
    if (terms.stop.stop_requested()) throw Error(Code::kCancelled, "The call was given up.");
    shortcut = nullptr;
  }
  const auto& fetches = shortcut ? shortcut->fetches : route.fetches;
  if (brakes(route, terms)) {
    // The deadline applies the brake too. TensorFlow's own timeout would log a warning each time.
    const auto later = terms.deadline == kNever ? kNever : terms.deadline + std::chrono::seconds(1);
    return brakes_.run(with_deadline(terms.options, later), feeds, route, fetches, terms.stop,
                       terms.trace);
  }
  return session_.run(options(), feeds, fetches, route.targets, terms.trace);
}

std::vector<Tensor> Model::run_paced(Entry& entry, const Feeds& feeds, const RunTerms& terms,
                                     Clock::time_point start) const {
  // TensorFlow stops a loop or a wait at a deadline only on its pool, and stops nothing else at
  // all.
  const bool needs_pool = (terms.deadline != kNever && !entry.route.is_pure) ||
                          !terms.options.empty() || brakes(entry.route, terms);
  const RunOn thread = needs_pool ? RunOn::kPool : entry.route.run_on;
  const Shortcut* shortcut = shortcuts_.take(entry.shortcuts, feeds.elements);
  // The pool's threads look for work after a call, on the processors that an engine needs.
  if (thread != RunOn::kAuto || (shortcut && shortcut->has_parts)) {
    return run_on(entry, shortcut, feeds, terms, thread != RunOn::kPool);
  }

  const auto size = std::min<size_t>(std::bit_width(feeds.elements) / 2, kSizeClasses - 1);
  Pace& pace = entry.paces[terms.is_crowded][size];
  // Tracing slows a call, so its time would mislead the choice.
  if (terms.trace) return run_on(entry, shortcut, feeds, terms, pace.prefers_caller());
  const Pace::Turn turn = pace.begin(start);
  if (!turn.sample) return run_on(entry, shortcut, feeds, terms, turn.on_caller);
  try {
    auto results = run_on(entry, shortcut, feeds, terms, turn.on_caller);
    const auto now = Clock::now();
    pace.end(turn, now, now - start);
    return results;
  } catch (const Error&) {
    pace.end(turn, Clock::now(), std::nullopt);
    throw;
  }
}

std::vector<Tensor> Model::run_timed(Entry& called, const Feeds& feeds,
                                     const RunTerms& terms) const {
  const auto start = Clock::now();
  const int64_t made_before = primitives_made();
  std::vector<Tensor> tensors;
  try {
    const Visit visit;
    tensors = run_paced(called, feeds, terms, start);
  } catch (const Error& error) {
    called.lengths.note(feeds.weight, Clock::now() - start, false);
    if (feeds.suspicion.empty() || error.code() != Code::kInvalidArgument) throw;
    throw Error(error.code(), feeds.suspicion + " TensorFlow says: " + error.what());
  }
  const auto end = Clock::now();
  called.lengths.note(feeds.weight, end - start, true);
  if (end - start >= kSmallTime && called.last_weight.exchange(feeds.weight) != feeds.weight) {
    trim_heap_if_grown(end);
  }
  if (const int64_t made = primitives_made() - made_before; made > called.primitives) {
    called.primitives = made;
  }
  return tensors;
}

std::vector<Tensor> Model::run_gated(Entry& called, const Feeds& feeds,
                                     const RunTerms& terms) const {
  const bool writes = !called.access.writers.empty();
  const Gate::Pass pass = called.access.saves ? state_.snapshot()
                          : writes            ? state_.write(terms)
                                              : nullptr;
  std::optional<XlaCode::Use> use;
  if (called.compiles) use.emplace(*code_, terms);
  if (writes) ++called.writing_runs;
  return run_timed(called, feeds, terms);
}

std::vector<Output> Model::run(RouteId id, const Feeds& feeds, const RunTerms& terms) const {
  Entry& called = entry(id);
  const int64_t traced_start = terms.trace ? Trace::now() : 0;
  std::vector<Tensor> tensors = run_gated(called, feeds, terms);
  if (terms.trace) terms.trace->add(Trace::kRun, traced_start);
  std::vector<Output> outputs;
  outputs.reserve(called.route.outputs.size());
  auto next = std::make_move_iterator(tensors.begin());
  for (const Port& port : called.route.outputs) {
    const auto end = next + std::ssize(port.parts);
    outputs.push_back({port.kind, {next, end}});
    next = end;
  }
  return outputs;
}

}  // namespace gateway
