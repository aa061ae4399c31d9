#include "core/session/shared_partition.h"

namespace gateway {

SharedPartition::SharedPartition(const Session& session, const SharedPartitionPlan& plan,
                                 const Partitions& partitions)
    : partition_(partitions.at(plan.partition)),
      inputs_(session.tensors(plan.inputs)),
      outputs_(session.tensors(plan.outputs)),
      fetches_(session.tensors(plan.fetches)) {}

SharedPartition SharedPartition::giving(std::span<const size_t> outputs) const {
  SharedPartition shared = *this;
  shared.fetches_.clear();
  for (const size_t output : outputs) shared.fetches_.push_back(fetches_[output]);
  return shared;
}

std::vector<std::optional<Tensors>> SharedPartition::run(
    const Session& session, std::string_view options, std::span<const Feeds* const> calls) const {
  std::vector<Tensors> inputs;
  for (const Feeds* call : calls) inputs.push_back(session.run(options, *call, inputs_, {}));
  auto answers = partition_->run_together(inputs);
  for (size_t i = 0; i < calls.size(); ++i) {
    if (!answers[i]) continue;
    std::vector<Session::Feed> computed;
    for (size_t k = 0; k < outputs_.size(); ++k) {
      computed.emplace_back(outputs_[k], (*answers[i])[k].get());
    }
    answers[i] = session.run(options, *calls[i], fetches_, {}, nullptr, computed);
  }
  return answers;
}

}  // namespace gateway
