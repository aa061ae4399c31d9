#include "core/session/final_partition.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

namespace gateway {
namespace {

std::vector<Tensor> take(std::vector<Tensor>& tensors, std::span<const size_t> places) {
  std::vector<Tensor> taken;
  taken.reserve(places.size());
  for (const size_t place : places) taken.push_back(std::move(tensors[place]));
  return taken;
}

void append(std::vector<Tensor>& tensors, std::vector<Tensor> more) {
  std::ranges::move(more, std::back_inserter(tensors));
}

template <class T>
bool has_negative(const Tensor& tensor) {
  const auto* first = static_cast<const T*>(tensor.data());
  return std::reduce(first, first + tensor.count(), T{0}, std::bit_or<T>()) < 0;
}

}  // namespace

FinalPartition::FinalPartition(const Session& session, const FinalPartitionPlan& plan,
                               const Partitions& partitions)
    : partition_(plan.partition ? partitions.at(*plan.partition) : nullptr),
      fed_(session.tensors(plan.fed)),
      fetches_(session.tensors(plan.fetches)),
      ids_(session.tensors(plan.ids)),
      inputs_(plan.inputs),
      outputs_(plan.outputs),
      may_refuse_(plan.may_refuse) {}

std::optional<FinalPartition> FinalPartition::giving(std::span<const size_t> outputs) const {
  FinalPartition final_partition = *this;
  final_partition.outputs_.clear();
  for (const size_t output : outputs) final_partition.outputs_.push_back(outputs_[output]);
  if (std::set(final_partition.outputs_.begin(), final_partition.outputs_.end()).size() <
      outputs.size())
    return {};
  return final_partition;
}

bool FinalPartition::suits(const Feeds& feeds) const {
  for (size_t i = 0; i < feeds.inputs.size(); ++i) {
    if (std::ranges::find(ids_, feeds.inputs[i]) == ids_.end()) continue;
    const Tensor& ids = feeds.tensors[i];
    if (ids.dtype() == DType::kInt32 ? has_negative<int32_t>(ids) : has_negative<int64_t>(ids)) {
      return false;
    }
  }
  return true;
}

std::optional<std::vector<Tensor>> FinalPartition::run(const Session& session,
                                                       std::string_view options, const Feeds& feeds,
                                                       Trace* trace) const {
  std::vector<Tensor> tensors;
  tensors.reserve(fed_.size() + fetches_.size() + outputs_.size());
  for (const TF_Output input : fed_) {
    const auto at = std::ranges::find(feeds.inputs, input);
    if (at == feeds.inputs.end()) return {};
    tensors.push_back(feeds.tensors[static_cast<size_t>(at - feeds.inputs.begin())].view());
  }
  try {
    append(tensors, session.run(options, feeds, fetches_, {}, trace));
  } catch (const Error& error) {
    if (may_refuse_ && error.code() == Code::kInvalidArgument) return {};
    throw;
  }
  if (!partition_) return take(tensors, outputs_);
  const int64_t start = trace ? Trace::now() : 0;
  auto computed = partition_->run(take(tensors, inputs_));
  if (trace) trace->add(computed ? Trace::kPartition : Trace::kPartitionDeclined, start);
  if (!computed) return {};
  append(tensors, std::move(*computed));
  return take(tensors, outputs_);
}

}  // namespace gateway
