// A partition that skips padding can serve calls of different lengths in one run. Each call runs
// the nodes before it and after it alone, so those see none of the padding, and no other call.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/backends/partition.h"
#include "core/session/session.h"

namespace gateway {

// Runs several calls of one signature in those three steps. Any number of threads may use it.
class SharedPartition {
 public:
  SharedPartition(const Session& session, const SharedPartitionPlan& plan,
                  const Partitions& partitions);

  // Returns a shared partition that gives these of its outputs.
  SharedPartition giving(std::span<const size_t> outputs) const;

  // Gives nothing for a call that only the model's own nodes can answer. Throws if any call fails.
  // Each can be made again, since Python plans this only for a signature that has no side effects.
  std::vector<std::optional<Tensors>> run(const Session& session, std::string_view options,
                                          std::span<const Feeds* const> calls) const;

 private:
  std::shared_ptr<const Partition> partition_;
  std::vector<TF_Output> inputs_;
  std::vector<TF_Output> outputs_;
  std::vector<TF_Output> fetches_;
};

}  // namespace gateway
