#include "core/engine/tail.h"

#include <algorithm>
#include <set>

namespace gateway {

Tail::Tail(const Session& session, const TailPlan& plan, const Parts& parts)
    : part_(parts.at(plan.part)), places_(plan.places) {
  for (const std::string& name : plan.fetches) fetches_.push_back(session.tensor(name).tensor);
  for (const std::string& name : plan.fed) fed_.push_back(session.tensor(name).tensor);
}

std::optional<Tail> Tail::giving(std::span<const size_t> outputs) const {
  Tail tail = *this;
  tail.places_.clear();
  for (const size_t output : outputs) tail.places_.push_back(places_[output]);
  if (std::set(tail.places_.begin(), tail.places_.end()).size() < outputs.size()) return {};
  return tail;
}

std::vector<Tensor> Tail::before(const Session& session, std::string_view options,
                                 const Feeds& feeds) const {
  std::vector<Tensor> views;
  for (const TF_Output input : fed_) {
    const auto at = std::ranges::find(feeds.inputs, input);
    if (at == feeds.inputs.end()) break;  // the graph has its default
    views.push_back(feeds.tensors[static_cast<size_t>(at - feeds.inputs.begin())].view());
  }
  if (views.size() == fetches_.size()) return views;
  return session.run(options, feeds, fetches_, {});
}

std::optional<std::vector<Tensor>> Tail::run(const Session& session, std::string_view options,
                                             const Feeds& feeds) const {
  auto fetched = before(session, options, feeds);
  auto computed = part_->run(std::span(fetched).first(part_->input_count()));
  if (!computed) return {};
  std::vector<Tensor> outputs;
  outputs.reserve(places_.size());
  for (const size_t at : places_) {
    outputs.push_back(
        std::move(at < fetched.size() ? fetched[at] : (*computed)[at - fetched.size()]));
  }
  return outputs;
}

}  // namespace gateway
