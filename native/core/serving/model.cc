#include "core/serving/model.h"

#include <algorithm>

#include "core/session/run_options.h"
#include "core/util/heap.h"

namespace gateway {

Model::Model(const Plan& plan)
    : name_(plan.name),
      caller_thread_options_(plan.caller_thread_options),
      run_on_(plan.run_on),
      pool_is_asked_(plan.pool_is_asked),
      default_signature_(plan.default_signature),
      allows_new_nodes_(plan.allows_new_nodes),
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
    const Route& added = *signatures_.back();
    if (uses_hook(added)) hook_.arm(added, added.fetches);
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

Route Model::graph_route(const Selector& selector) const {
  auto ordered = signatures_;
  if (default_signature_ > 0) {
    const auto first = ordered.begin() + default_signature_;
    std::rotate(ordered.begin(), first, first + 1);
  }
  Route route = named_route(session_, ordered, default_signature_ >= 0, selector.inputs,
                            selector.fetches, selector.targets);
  const auto same = std::ranges::find_if(
      ordered, [&](const Route* signature) { return is_part_of(route, *signature); });
  const bool found = same != ordered.end();
  route.run_on = found ? (*same)->run_on : run_on_;
  route.signature = found ? (*same)->signature : -1;
  route.is_pure = found && (*same)->is_pure;
  // Of other nodes it is only known whether the graph has any that need the pool.
  route.loops = found ? (*same)->loops : run_on_ == RunOn::kPool;
  route.waits = found ? (*same)->waits : route.loops;
  route.time_varies = !found || (*same)->time_varies;
  const bool borrows = found && std::ranges::any_of((*same)->inputs, &Port::borrows);
  for (Port& port : route.inputs) port.borrows = borrows;
  return route;
}

// A signature's own route is used wherever possible, so that its calls share a queue, batches and
// run times. Other input names are the parts of a ragged or sparse input, or else mistakes.
Model::Selection Model::resolve(const Selector& selector) {
  if (selector.is_by_graph_names) return {add(graph_route(selector)), {}};
  Selection found{signature(selector.key), {}};
  Route wanted = route(found.route);
  for (const Port& port : wanted.inputs) {
    const auto at = std::ranges::find(selector.inputs, port.name);
    found.places.push_back(
        at == selector.inputs.end() ? -1 : static_cast<int>(at - selector.inputs.begin()));
  }
  const auto taken = std::ranges::count_if(found.places, [](int place) { return place >= 0; });
  const bool has_other_names = taken < std::ssize(selector.inputs);
  if (!has_other_names && selector.outputs.empty() && selector.fetches.empty()) return found;
  try {
    if (has_other_names) {
      wanted = respelled_route(session_, wanted, selector.inputs);
      found.places.clear();
    }
  } catch (const Error& error) {
    meter_of(wanted)->began();
    meter_of(wanted)->failed(error.code());
    throw;
  }
  if (!selector.outputs.empty()) wanted = narrowed_route(wanted, selector.outputs);
  if (!selector.fetches.empty()) wanted = diverted_route(session_, wanted, selector.fetches);
  return {add(std::move(wanted)), std::move(found.places)};
}

SelectorId Model::select(const Selector& selector) {
  const std::lock_guard lock(mutex_);
  if (const auto found = selected_.find(selector); found != selected_.end()) return found->second;
  const SelectorId id = selections_.append([&](Selection& made) { made = resolve(selector); });
  selected_.emplace(selector, id);
  return id;
}

const Model::Selection& Model::selection(SelectorId id) const {
  if (const Selection* found = selections_.find(id)) return *found;
  throw Error(Code::kInternal, "The selector does not belong to this model.");
}

void Model::extend(const Extension& extension, Partitions partitions) {
  session_.extend(extension);
  partitions_ = std::move(partitions);
  shortcuts_.open(session_, signatures_, extension, partitions_);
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

Feeds Model::prepare(const Selection& selection, std::span<const Argument> arguments) const {
  Entry& called = entry(selection.route);
  if (!called.route.refusal.empty()) throw Error(Code::kUnimplemented, called.route.refusal);
  Feeds feeds = make_feeds(called.route.inputs, arguments, selection.places);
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

// Every run of a loop has the hook, so that all its calls use one executor. Warm-up prepares that
// executor, and seeded random ops keep their state in it.
bool Model::uses_hook(const Route& route) const { return route.loops && allows_new_nodes_; }

std::vector<Tensor> Model::run_on(const Entry& entry, const Shortcut* shortcut, const Feeds& feeds,
                                  const RunTerms& terms, Place place) const {
  const auto options = [&](Clock::time_point deadline, bool on_caller) {
    return on_caller ? caller_thread_options_ : with_deadline(terms.options, deadline);
  };
  const Route& route = entry.route;
  if (shortcut && shortcut->final_partition && shortcut->final_partition->suits(feeds)) {
    auto outputs = shortcut->final_partition->run(
        session_, options(terms.deadline, place.final_on_caller), feeds, terms.trace);
    if (outputs) return std::move(*outputs);
    if (terms.stop.stop_requested()) throw Error(Code::kCancelled, "The call was given up.");
    shortcut = nullptr;
  }
  const auto& fetches = shortcut ? shortcut->fetches : route.fetches;
  if (uses_hook(route)) {
    // The deadline triggers the hook too. TensorFlow's own timeout would log a warning each time.
    const auto later = terms.deadline == kNever ? kNever : terms.deadline + std::chrono::seconds(1);
    try {
      return hook_.run(options(later, place.on_caller), feeds, route, fetches, terms.stop,
                       terms.trace);
    } catch (const Error& error) {
      // An op that fails inside a function cancels the hook, whose error TensorFlow then reports in
      // place of the op's. Without the hook, the call fails again in its own words.
      const bool is_hidden = error.code() == Code::kCancelled && !terms.stop.stop_requested();
      if (!is_hidden || route.waits || !entry.access.writers.empty()) throw;
    }
  }
  return session_.run(options(terms.deadline, place.on_caller), feeds, fetches, route.targets,
                      terms.trace);
}

bool Model::shares_a_partition(RouteId id) const {
  const auto& by_size = entry(id).shortcuts.by_size;
  return !by_size.empty() && by_size.back().shared_partition && !route(id).loops;
}

std::vector<Tensor> Model::run_each(const Entry& entry, const Shortcut* shortcut,
                                    const Feeds& feeds, const RunTerms& terms, Place place) const {
  std::vector<std::optional<Tensors>> answers(feeds.calls.size());
  if (shortcut && shortcut->shared_partition) {
    const std::string options =
        place.on_caller ? caller_thread_options_ : with_deadline(terms.options, terms.deadline);
    answers = shortcut->shared_partition->run(session_, options, feeds.calls);
    shortcut = nullptr;  // for the calls that it has declined
  }
  std::vector<Tensor> all;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (!answers[i]) answers[i] = run_on(entry, shortcut, *feeds.calls[i], terms, place);
    std::ranges::move(*answers[i], std::back_inserter(all));
  }
  return all;
}

std::vector<Tensor> Model::run_placed(Entry& entry, const Feeds& feeds, const RunTerms& terms,
                                      bool prefers_pool) const {
  // TensorFlow can stop a loop or a wait at a deadline only on its pool.
  const bool needs_pool = (terms.deadline != kNever && !entry.route.is_pure) ||
                          !terms.options.empty() ||
                          (uses_hook(entry.route) && terms.stop.stop_possible());
  const RunOn thread = needs_pool ? RunOn::kPool : entry.route.run_on;
  const Shortcut* shortcut = shortcuts_.take(entry.shortcuts, feeds.elements);
  // After a call the pool's threads spin, on the processors that a backend needs.
  const bool is_open = thread == RunOn::kAuto && !(shortcut && shortcut->has_partitions);
  const bool on_caller = is_open ? !prefers_pool : thread != RunOn::kPool;
  // The pool runs the two directions of a recurrent layer side by side, so it may be quicker.
  const bool may_leave_pool = entry.route.loops && !pool_is_asked_ && terms.options.empty();
  const Place place{on_caller, on_caller || (may_leave_pool && !prefers_pool)};
  return feeds.calls.empty() ? run_on(entry, shortcut, feeds, terms, place)
                             : run_each(entry, shortcut, feeds, terms, place);
}

std::vector<Tensor> Model::run_timed(Entry& called, const Feeds& feeds,
                                     const RunTerms& terms) const {
  const RunTimes::Run run = called.times.begin(feeds.cost, terms.is_crowded);
  const int64_t made_before = primitives_made();
  std::vector<Tensor> tensors;
  try {
    const Visit visit;
    tensors = run_placed(called, feeds, terms, run.on_pool);
  } catch (const Error& error) {
    if (feeds.suspicion.empty() || error.code() != Code::kInvalidArgument) throw;
    throw Error(error.code(), feeds.suspicion + " TensorFlow says: " + error.what());
  }
  if (terms.trace) return tensors;  // tracing slows a run, so its time would mislead
  const Clock::duration time = called.times.end(run);
  if (time >= kSmallTime && called.last_cost.exchange(feeds.cost) != feeds.cost) {
    trim_heap_if_grown(run.start + time);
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
  while (next.base() != tensors.end()) {
    for (const Port& port : called.route.outputs) {
      const auto end = next + std::ssize(port.parts);
      outputs.push_back({port.kind, {next, end}});
      next = end;
    }
  }
  return outputs;
}

}  // namespace gateway
