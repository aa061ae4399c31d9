// A shortcut fetches a signature's outputs from a quicker copy of its nodes. The model's own nodes
// stay as they are, for every other route.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "core/session/final_partition.h"
#include "core/session/resolve.h"
#include "core/session/shared_partition.h"

namespace gateway {

// Knows the shortcuts of one model. Once it is open, any thread may use it.
class Shortcuts {
 public:
  struct Shortcut {
    size_t from_size;
    std::vector<TF_Output> fetches;
    bool has_partitions;
    std::optional<FinalPartition> final_partition = {};
    std::optional<SharedPartition> shared_partition = {};
  };

  // Holds what one route's calls need to know of them.
  struct OfRoute {
    std::vector<Shortcut> by_size;
    bool writes = false;  // whether it may change a variable of which a shortcut holds a copy
  };

  // Resolves them, in a session that has been extended. The signatures must outlive this.
  void open(const Session& session, std::span<const Route* const> signatures,
            const Extension& extension, const Partitions& partitions);

  // `nodes` are those that the route runs.
  OfRoute of(const Route& route, const Nodes& nodes) const;

  // Returns the shortcut for a call of that size, or null. A call that writes closes every shortcut
  // for good, since their copies would be out of date.
  const Shortcut* take(const OfRoute& found, size_t size) const;
  bool are_closed() const { return closed_; }

 private:
  struct OfSignature {
    const Route* route;
    std::vector<Shortcut> by_size;
  };

  std::vector<OfSignature> signatures_;
  Nodes writers_;
  mutable std::atomic<bool> closed_{false};
};

}  // namespace gateway
