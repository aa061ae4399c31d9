#include "core/session/shared_partition.h"

namespace gateway {
namespace {

std::vector<TF_Output> resolved(const Session& session, const std::vector<std::string>& names) {
  std::vector<TF_Output> tensors;
  for (const std::string& name : names) tensors.push_back(session.tensor(name).tensor);
  return tensors;
}

}  // namespace

SharedPartition::SharedPartition(const Session& session, const SharedPartitionPlan& plan,
                                 const Partitions& partitions)
    : partition_(partitions.at(plan.partition)),
      inputs_(resolved(session, plan.inputs)),
      outputs_(resolved(session, plan.outputs)),
      fetches_(resolved(session, plan.fetches)) {}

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
