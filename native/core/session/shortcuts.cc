#include "core/session/shortcuts.h"

#include <algorithm>

namespace gateway {
namespace {

Nodes fetched_nodes(const Route& route) {
  Nodes nodes;
  for (const TF_Output fetch : route.fetches) nodes.insert(fetch.oper);
  return nodes;
}

// A copy does all the work of its signature, and would not see another tensor that is fed.
bool runs_the_same(const Route& route, const Route& signature) {
  const auto is_input = [&](const Port& port) {
    return std::ranges::all_of(port.parts,
                               [&](const Endpoint& part) { return takes(signature, part.tensor); });
  };
  return std::ranges::all_of(route.inputs, is_input) &&
         fetched_nodes(route) == fetched_nodes(signature);
}

}  // namespace

void Shortcuts::open(const Session& session, std::span<const Route* const> signatures,
                     const Extension& extension, const Partitions& partitions) {
  writers_ = nodes_named(session, extension.writers);
  for (size_t i = 0; i < signatures.size(); ++i) {
    OfSignature signature{signatures[i], {}};
    for (const ShortcutPlan& plan : extension.shortcuts.at(i)) {
      Shortcut shortcut{plan.from_size, signatures[i]->fetches, plan.has_partitions};
      if (plan.final_partition)
        shortcut.final_partition.emplace(session, *plan.final_partition, partitions);
      if (plan.shared_partition)
        shortcut.shared_partition.emplace(session, *plan.shared_partition, partitions);
      if (!plan.fetches.empty()) shortcut.fetches = session.tensors(plan.fetches);
      signature.by_size.push_back(std::move(shortcut));
    }
    signatures_.push_back(std::move(signature));
  }
}

Shortcuts::OfRoute Shortcuts::of(const Route& route, const Nodes& nodes) const {
  OfRoute found;
  found.writes = std::ranges::any_of(writers_, [&](auto* each) { return nodes.contains(each); });
  if (route.signature < 0 || signatures_.empty()) return found;
  const auto& [signature, shortcuts] = signatures_[static_cast<size_t>(route.signature)];
  if (!runs_the_same(route, *signature)) return found;
  std::vector<size_t> picked;
  for (const TF_Output fetch : route.fetches) {
    const auto at = std::ranges::find(signature->fetches, fetch) - signature->fetches.begin();
    picked.push_back(static_cast<size_t>(at));
  }
  for (const Shortcut& whole : shortcuts) {
    Shortcut& own = found.by_size.emplace_back(Shortcut{whole.from_size, {}, whole.has_partitions});
    for (const size_t at : picked) own.fetches.push_back(whole.fetches[at]);
    if (whole.final_partition && route.targets.empty())
      own.final_partition = whole.final_partition->giving(picked);
    if (whole.shared_partition && route.targets.empty())
      own.shared_partition = whole.shared_partition->giving(picked);
  }
  return found;
}

const Shortcuts::Shortcut* Shortcuts::take(const OfRoute& found, size_t size) const {
  if (found.writes) closed_ = true;
  const auto after = std::ranges::upper_bound(found.by_size, size, {}, &Shortcut::from_size);
  return after == found.by_size.begin() || closed_ ? nullptr : &*std::prev(after);
}

}  // namespace gateway
