// A final partition ends a signature. The core runs it after the session and not inside it,
// which saves TensorFlow's work around the op, and all of the session if nothing comes before.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/backends/partition.h"
#include "core/session/session.h"

namespace gateway {

// Runs one signature's calls in those two steps. Any number of threads may use it at once.
class FinalPartition {
 public:
  FinalPartition(const Session& session, const FinalPartitionPlan& plan,
                 const Partitions& partitions);

  // Returns a final partition that gives these of its outputs, or nothing if it would have to give
  // one twice.
  std::optional<FinalPartition> giving(std::span<const size_t> outputs) const;

  bool suits(const Feeds& feeds) const;

  // Returns nothing if only the model's own nodes can answer. The whole call can then be made
  // again, since Python plans a final partition only for a signature that has no side effects.
  std::optional<std::vector<Tensor>> run(const Session& session, std::string_view options,
                                         const Feeds& feeds, Trace* trace) const;

 private:
  std::shared_ptr<const Partition> partition_;
  std::vector<TF_Output> fed_;
  std::vector<TF_Output> fetches_;
  std::vector<TF_Output> ids_;
  std::vector<size_t> inputs_;
  std::vector<size_t> outputs_;
  bool may_refuse_;
};

}  // namespace gateway
