// A loaded graph and its TensorFlow session.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/engine/plan.h"
#include "core/engine/route.h"
#include "core/engine/scratch.h"
#include "core/values/feeds.h"

namespace gateway {

// Thread-safe. It must outlive every run.
class Session {
 public:
  explicit Session(const Plan& plan);
  ~Session();

  TF_Operation* find_operation(const std::string& name) const;

  // By "node" or "node:index".
  std::optional<Endpoint> find_tensor(const std::string& name) const;
  Endpoint tensor(const std::string& name) const;

  // The shape that a placeholder declares. Other tensors accept whatever their consumers do.
  std::optional<Shape> declared_shape(TF_Output tensor) const;

  std::vector<Tensor> run(std::string_view options, const Feeds& feeds,
                          std::span<const TF_Output> fetches,
                          std::span<TF_Operation* const> targets) const;

  // Cancels the runs in progress without waiting for them, and fails later ones.
  void cancel() const;

 private:
  void set_up(const SetupPlan& step) const;

  Scratch scratch_;  // assets are read for as long as the session lives
  Scoped<TF_Graph> graph_;
  Scoped<TF_Session> session_;
  int64_t bytes_;
};

}  // namespace gateway
