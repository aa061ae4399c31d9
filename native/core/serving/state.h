// Knows which runs write a model's state, and keeps them apart from a save.
#pragma once

#include "core/scheduling/gate.h"
#include "core/session/resolve.h"

namespace gateway {

// Makes each save one consistent snapshot. It is thread-safe. Runs that only read never come here.
class State {
 public:
  // Says what one route does to the state.
  struct Access {
    Names writers;       // the nodes of the route that write
    bool saves = false;  // or restores
  };

  State(const Session& session, const Plan& plan);

  Access access_of(const Nodes& nodes) const;
  bool saves(const Action& action) const;

  // Goes around a run that writes, which waits for a save.
  Gate::Pass write(const RunTerms& terms) { return gate_.enter(terms.deadline, terms.stop); }

  // Goes around a save or a restore, which waits for the runs that write. Throws if they do not
  // end.
  Gate::Pass snapshot();

 private:
  const Nodes writers_;
  const Names savers_;
  Gate gate_;
};

}  // namespace gateway
