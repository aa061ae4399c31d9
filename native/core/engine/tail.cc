#include "core/engine/tail.h"

#include <algorithm>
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

}  // namespace

Tail::Tail(const Session& session, const TailPlan& plan, const Parts& parts)
    : part_(parts.at(plan.part)),
      inputs_(plan.inputs),
      outputs_(plan.outputs),
      may_refuse_(plan.may_refuse) {
  for (const std::string& name : plan.fed) fed_.push_back(session.tensor(name).tensor);
  for (const std::string& name : plan.fetches) fetches_.push_back(session.tensor(name).tensor);
}

std::optional<Tail> Tail::giving(std::span<const size_t> outputs) const {
  Tail tail = *this;
  tail.outputs_.clear();
  for (const size_t output : outputs) tail.outputs_.push_back(outputs_[output]);
  if (std::set(tail.outputs_.begin(), tail.outputs_.end()).size() < outputs.size()) return {};
  return tail;
}

std::optional<std::vector<Tensor>> Tail::run(const Session& session, std::string_view options,
                                             const Feeds& feeds, Trace* trace) const {
  std::vector<Tensor> tensors;
  tensors.reserve(fed_.size() + fetches_.size() + part_->outputs().size());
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
  const int64_t start = trace ? Trace::now() : 0;
  auto computed = part_->run(take(tensors, inputs_));
  if (trace) trace->add(computed ? Trace::kPart : Trace::kPartDeclined, start);
  if (!computed) return {};
  append(tensors, std::move(*computed));
  return take(tensors, outputs_);
}

}  // namespace gateway
