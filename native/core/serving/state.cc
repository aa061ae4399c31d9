#include "core/serving/state.h"

#include <algorithm>

namespace gateway {

State::State(const Session& session, const Plan& plan)
    : writers_(nodes_named(session, plan.writers)), savers_(plan.savers) {}

State::Access State::access_of(const Nodes& nodes) const {
  Access access;
  for (TF_Operation* node : nodes) {
    const char* name = tf.OperationName(node);
    if (writers_.contains(node)) access.writers.emplace_back(name);
    access.saves |= std::ranges::find(savers_, name) != savers_.end();
  }
  return access;
}

bool State::saves(const Action& action) const {
  return std::ranges::find_first_of(action.targets, savers_) != action.targets.end();
}

// The limit is for a writer that never ends, or that waits for a call which the save holds back.
Gate::Pass State::snapshot() {
  if (Gate::Pass alone = gate_.enter_alone(std::chrono::minutes(1))) return alone;
  throw Error(Code::kAborted,
              "A call that writes state has been running for over a minute, so the state cannot be "
              "saved or restored whole. Try again when that call has ended.");
}

}  // namespace gateway
