#include "core/serving/model.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "core/serving/interruptible.h"

namespace gateway {
namespace {

// Returns serialized RunOptions with only timeout_in_ms, which is field 2 and a varint.
std::string deadline_options(int64_t timeout_ms) {
  std::string bytes = "\x10";
  auto rest = static_cast<uint64_t>(timeout_ms);
  for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
  return bytes + static_cast<char>(rest);
}

// Tries the tail first, if there is one. Like TensorFlow's kernels, a part is not stopped at the
// deadline, and the call fails once it has ended.
std::vector<Tensor> run_with(const Session& session, const Tail* tail, std::string_view options,
                             int64_t timeout_ms, const Feeds& feeds,
                             std::span<const TF_Output> fetches,
                             std::span<TF_Operation* const> targets) {
  if (tail == nullptr) return session.run(options, feeds, fetches, targets);
  const auto start = Clock::now();
  const auto remaining_ms = [&] {
    const auto left =
        timeout_ms - std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start).count();
    if (left <= 0) throw Error(Code::kDeadlineExceeded, "The call has passed its deadline.");
    return left;
  };
  auto outputs = tail->run(session, options, feeds);
  if (timeout_ms <= 0)
    return outputs ? std::move(*outputs) : session.run(options, feeds, fetches, targets);
  const int64_t left = remaining_ms();
  if (!outputs) return session.run(deadline_options(left), feeds, fetches, targets);
  return std::move(*outputs);
}

}  // namespace

Model::Model(const Plan& plan)
    : name_(plan.name),
      caller_thread_options_(plan.caller_thread_options),
      run_on_(plan.run_on),
      default_signature_(plan.default_signature),
      session_(std::make_shared<Session>(plan)) {
  for (const SignaturePlan& signature : plan.signatures) {
    Route resolved = signature_route(*session_, signature);
    resolved.signature = static_cast<int>(signatures_.size());
    signatures_.push_back(&route(add(std::move(resolved))));
    meters_.push_back(std::make_shared<Meter>());
  }
}

Model::~Model() { session_->cancel(); }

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

RouteId Model::respell(RouteId signature, const Names& names) {
  try {
    return remember({{route(signature).key}, names},
                    [&] { return respelled_route(*session_, route(signature), names); });
  } catch (const Error&) {
    if (Meter* meter = meter_of(route(signature))) meter->failed();
    throw;
  }
}

RouteId Model::narrow(RouteId id, const Names& outputs) {
  return remember({{std::to_string(id)}, outputs, {}, {}},
                  [&] { return narrowed_route(route(id), outputs); });
}

RouteId Model::divert(RouteId id, const Names& fetches) {
  return remember({{std::to_string(id)}, {}, {}, {}, fetches},
                  [&] { return diverted_route(*session_, route(id), fetches); });
}

RouteId Model::by_names(const Names& feeds, const Names& fetches, const Names& targets) {
  return remember({feeds, fetches, targets}, [&] {
    auto ordered = signatures_;
    if (default_signature_ > 0) {
      const auto first = ordered.begin() + default_signature_;
      std::rotate(ordered.begin(), first, first + 1);
    }
    Route route = named_route(*session_, ordered, default_signature_ >= 0, feeds, fetches, targets);
    const auto same = std::ranges::find_if(
        ordered, [&](const Route* signature) { return is_part_of(route, *signature); });
    const bool found = same != ordered.end();
    route.run_on = found ? (*same)->run_on : run_on_;
    route.signature = found ? (*same)->signature : -1;
    const bool borrows = found && std::ranges::any_of((*same)->inputs, &Port::borrows);
    for (Port& port : route.inputs) port.borrows = borrows;
    return route;
  });
}

void Model::extend(const Extension& extension, Parts parts) {
  session_->extend(extension);
  parts_ = std::move(parts);
  shortcuts_.open(*session_, signatures_, extension, parts_);
  for (RouteId id = 0; Entry* made = routes_.find(id); ++id) {
    made->shortcuts = shortcuts_.of(made->route);
  }
}

void Model::count_in(std::map<std::string, std::shared_ptr<Meter>>& meters) {
  for (size_t i = 0; i < meters_.size(); ++i) {
    meters_[i] = meters.try_emplace(signatures_[i]->key, meters_[i]).first->second;
  }
}

Meter* Model::meter_of(const Route& route) const {
  return route.signature < 0 ? nullptr : meters_[static_cast<size_t>(route.signature)].get();
}

Model::Entry& Model::entry(RouteId id) const {
  if (Entry* found = routes_.find(id)) return *found;
  throw Error(Code::kInternal, "The route does not belong to this model.");
}

RouteId Model::add(Route route) {
  return routes_.append([&](Entry& entry) {
    entry.admitted = !route.key.empty();
    entry.route = std::move(route);
    entry.shortcuts = shortcuts_.of(entry.route);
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

std::vector<Tensor> Model::run(Entry& entry, const Shortcut* shortcut, Feeds feeds,
                               const CallOptions& options, bool on_caller) const {
  const Route& route = entry.route;
  // Options of the caller's own may have a timeout, which only the session knows how to read.
  const Tail* tail =
      shortcut && shortcut->tail && options.run_options.empty() ? &*shortcut->tail : nullptr;
  const auto& fetches = shortcut && !tail ? shortcut->fetches : route.fetches;
  const std::string asked =
      options.run_options + (options.timeout_ms > 0 ? deadline_options(options.timeout_ms) : "");
  const std::string& run_options = on_caller ? caller_thread_options_ : asked;
  const auto run_here = [&] {
    return run_with(*session_, tail, run_options, options.timeout_ms, feeds, fetches,
                    route.targets);
  };
  if (!options.interrupted && options.metered) return run_here();

  // Another thread costs tens of microseconds, so spare it where a long call is unlikely.
  // Warm-up comes here too, so that the first real call is spared it.
  constexpr size_t kManyElements = 1 << 20;
  constexpr auto kQuick = std::chrono::milliseconds(10);
  const bool direct = !options.interrupted || (route.run_on != RunOn::kPool &&
                                               feeds.elements < kManyElements && entry.quick);
  const auto start = Clock::now();
  const auto run_apart = [&] {
    std::packaged_task<std::vector<Tensor>()> work(
        [session = session_, kept = tail ? std::optional(*tail) : std::nullopt, run_options,
         timeout_ms = options.timeout_ms, fed = std::move(feeds), fetches,
         targets = route.targets] {
          return run_with(*session, kept ? &*kept : nullptr, run_options, timeout_ms, fed, fetches,
                          targets);
        });
    return run_interruptibly(std::move(work), options.interrupted);
  };
  auto results = direct ? run_here() : run_apart();
  const bool quick = Clock::now() - start < kQuick;
  if (quick != entry.quick) entry.quick = quick;
  return results;
}

std::vector<Tensor> Model::run_paced(Entry& entry, Feeds feeds, const CallOptions& options,
                                     bool crowded, Clock::time_point start) const {
  // TensorFlow ignores a timeout on the caller's thread, so a deadline means the pool.
  const bool has_options = options.timeout_ms > 0 || !options.run_options.empty();
  const RunOn run_on = has_options ? RunOn::kPool : entry.route.run_on;
  const Shortcut* shortcut = shortcuts_.take(entry.shortcuts, feeds.elements);
  // The pool's threads look for work after a call, on the processors that an engine needs.
  if (run_on != RunOn::kAuto || (shortcut && shortcut->has_parts)) {
    return run(entry, shortcut, std::move(feeds), options, run_on != RunOn::kPool);
  }

  const auto size = std::min<size_t>(std::bit_width(feeds.elements) / 2, kSizeClasses - 1);
  Pace& pace = entry.paces[crowded][size];
  const Pace::Turn turn = pace.begin(start);
  if (!turn.sample) return run(entry, shortcut, std::move(feeds), options, turn.on_caller);
  try {
    auto results = run(entry, shortcut, std::move(feeds), options, turn.on_caller);
    const auto now = Clock::now();
    pace.end(turn, now, now - start);
    return results;
  } catch (const Error&) {
    pace.end(turn, Clock::now(), std::nullopt);
    throw;
  }
}

std::vector<Tensor> Model::answer(Entry& entry, std::span<const Argument> arguments,
                                  const CallOptions& options, bool crowded,
                                  Clock::time_point start) const {
  if (!entry.route.refusal.empty()) throw Error(Code::kUnimplemented, entry.route.refusal);
  Feeds feeds = make_feeds(entry.route.inputs, arguments);
  if (!entry.admitted) admit(entry);
  const std::string suspicion = std::move(feeds.suspicion);
  try {
    return run_paced(entry, std::move(feeds), options, crowded, start);
  } catch (const Error& error) {
    if (error.code() == Code::kDeadlineExceeded && options.timeout_ms > 0) {
      throw Error(error.code(), "The call was stopped at its deadline of " +
                                    std::to_string(options.timeout_ms) +
                                    " ms. Allow it more time, or give it less work.");
    }
    if (suspicion.empty() || error.code() != Code::kInvalidArgument) throw;
    throw Error(error.code(), suspicion + " TensorFlow says: " + error.what());
  }
}

std::vector<Output> Model::call(RouteId id, std::span<const Argument> arguments,
                                const CallOptions& options, bool crowded) const {
  Entry& called = entry(id);
  const Route& route = called.route;
  Meter* meter = options.metered ? meter_of(route) : nullptr;
  const auto start = Clock::now();
  std::vector<Tensor> tensors;
  try {
    tensors = answer(called, arguments, options, crowded, start);
  } catch (const std::exception&) {
    if (meter != nullptr) meter->failed();
    throw;
  }
  if (meter != nullptr) meter->succeeded(Clock::now() - start);
  std::vector<Output> outputs;
  outputs.reserve(route.outputs.size());
  auto next = std::make_move_iterator(tensors.begin());
  for (const Port& port : route.outputs) {
    const auto end = next + std::ssize(port.parts);
    outputs.push_back({port.kind, {next, end}});
    next = end;
  }
  return outputs;
}

}  // namespace gateway
