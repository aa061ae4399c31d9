// TensorFlow's C API cannot cancel one run. But when any node fails, TensorFlow stops that run's
// loops and waits. So a run that may have to be stopped also waits on a queue, for one word: its
// own last nodes send "go on", and a cancel sends "fail".
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "core/session/session.h"

namespace gateway {

// Runs a session so that each run can be stopped. Any number of threads may use it at once.
class CancellationHook {
 public:
  // The mutex guards the graph. Both must outlive this.
  CancellationHook(const Session& session, std::mutex& mutex) : session_(session), mutex_(mutex) {}

  // Adds the nodes for a route with these fetches, unless they are there. Returns the last one.
  TF_Operation* arm(const Route& route, const std::vector<TF_Output>& fetches);

  // Runs as `Session::run` does, and on the pool fails soon after a stop is requested. The fetches
  // stand for the route's own.
  std::vector<Tensor> run(std::string_view options, const Feeds& feeds, const Route& route,
                          const std::vector<TF_Output>& fetches, const std::stop_token& stop,
                          Trace* trace);

 private:
  void add_common_nodes();
  TF_Operation* add_ending(const Route& route, std::span<const TF_Output> fetches);
  Tensor take_queue();
  std::vector<Tensor> run_on(const Tensor& queue, bool word, std::span<const TF_Output> fetches,
                             std::span<TF_Operation* const> targets) const;
  void empty(const Tensor& queue) const;

  const Session& session_;
  std::mutex& mutex_;
  TF_Output name_{};  // these two are placeholders
  TF_Output word_{};
  TF_Output queue_{};
  TF_Output received_{};
  TF_Output size_{};
  TF_Operation* check_ = nullptr;
  TF_Operation* send_ = nullptr;
  // Keyed by the fetches and targets that they follow. Routes that differ only in their names or
  // their order share an ending, and so an executor.
  std::map<std::set<std::pair<TF_Operation*, int>>, TF_Operation*> endings_;
  std::vector<Tensor> idle_;  // the names of empty queues
};

}  // namespace gateway
