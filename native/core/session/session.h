// Loads a graph into TensorFlow, and runs it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/session/plan.h"
#include "core/session/route.h"
#include "core/session/scratch.h"
#include "core/tf/exit.h"
#include "core/values/feeds.h"

namespace gateway {

// Owns one graph and its TensorFlow session. Any number of threads may run it at once, and it must
// outlive every run.
class Session {
 public:
  explicit Session(const Plan& plan);
  ~Session();

  TF_Operation* find_operation(const std::string& name) const;
  TF_Operation* operation(const std::string& name) const;

  // These find a tensor by "node" or "node:index".
  std::optional<Endpoint> find_tensor(const std::string& name) const;
  Endpoint tensor(const std::string& name) const;
  std::vector<TF_Output> tensors(const std::vector<std::string>& names) const;

  // Given a resource variable's handle, finds a tensor that does nothing but read it.
  std::optional<Endpoint> find_value_of(TF_Output handle) const;

  // Returns the shape that a placeholder declares. Other tensors accept whatever their consumers
  // do.
  std::optional<Shape> declared_shape(TF_Output tensor) const;

  using Feed = std::pair<TF_Output, TF_Tensor*>;

  // The caller has a Visit. `extra` are fed too.
  std::vector<Tensor> run(std::string_view options, const Feeds& feeds,
                          std::span<const TF_Output> fetches,
                          std::span<TF_Operation* const> targets, Trace* trace = nullptr,
                          std::span<const Feed> extra = {}) const;

  void perform(const Action& action) const;

  // Adds nodes to the graph. No run may be in flight.
  void extend(const Extension& extension) const;

  // Adds one node of the cancellation hook, under a name that is free. Runs may be in flight, but
  // no other use of the graph.
  TF_Operation* add(const char* op,
                    const std::function<void(TF_OperationDescription*)>& describe) const;

  // Cancels the runs in progress without waiting for them, and fails later ones.
  void cancel() const;

 private:
  Scratch scratch_;  // assets are read for as long as the session lives
  Scoped<TF_Graph> graph_;
  Scoped<TF_Session> session_;
  std::optional<CancelledAtExit> cancelled_at_exit_;
  int64_t bytes_;
  mutable int added_ = 0;
};

}  // namespace gateway
