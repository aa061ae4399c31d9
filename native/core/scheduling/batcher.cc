#include "core/scheduling/batcher.h"

#include <algorithm>

#include "core/values/compare.h"

namespace gateway {
namespace {

constexpr size_t kRowsTried = 8;

// Visits each input that is fed, with the place of its first tensor.
template <class Visitor>
void for_each_input(const Route& route, const Feeds& feeds, Visitor visit) {
  size_t at = 0;
  for (const Port& port : route.inputs) {
    if (at == feeds.inputs.size() || feeds.inputs[at] != port.parts[0].tensor) continue;
    visit(port, at);
    at += port.parts.size();
  }
}

Value value_of(const Feeds& feeds, const Port& port, size_t at) {
  return {port.kind, std::span(feeds.tensors).subspan(at, port.parts.size())};
}

void add(Feeds& feeds, const Port& port, std::span<const Slice> slices) {
  auto parts = join(slices);
  for (size_t i = 0; i < parts.size(); ++i) feeds.add(port.parts[i].tensor, std::move(parts[i]));
}

Clock::time_point deadline_of(const Member& member) {
  return member.job ? member.job->terms.deadline() : kNever;
}

bool is_wanted(const Member& member) { return !member.job || !member.job->has_ended(); }

// Says how a call's share of a batch differs from its answer alone, or returns nothing.
std::string how_it_differs(const Port& port, const Output& got, const Output& wanted) {
  const std::string output = "its output " + quote(port.name);
  for (size_t i = 0; i < wanted.parts.size(); ++i) {
    const Shape shape = got.parts[i].shape(), alone = wanted.parts[i].shape();
    if (shape != alone) {
      return output + " has shape " + shape_text(shape) + " for a row in a batch, and " +
             shape_text(alone) + " for the same row alone";
    }
    if (!is_close(got.parts[i], wanted.parts[i], kLeastFloor)) {
      return output + " has other values in a batch than alone";
    }
  }
  return "";
}

}  // namespace

void answer_alone(Member& member, const RunOnce& run) {
  member.outcome.reset();
  if (!is_wanted(member)) return;
  try {
    member.outcome = {run(*member.feeds, deadline_of(member))};
  } catch (const std::exception&) {
    member.outcome = {.error = current_error()};
  }
}

Batcher::Batcher(const Route& route, Batching settings, Joining joining)
    : route_(route), settings_(std::move(settings)), joining_(joining) {}

int64_t Batcher::rows_of(const Feeds& feeds) const {
  int64_t rows = 0;
  for_each_input(route_, feeds, [&](const Port& port, size_t at) {
    const bool is_fixed = port.shape && !port.shape->empty() && port.shape->front() >= 0;
    const int64_t own = is_fixed ? -1 : count_rows(value_of(feeds, port, at));
    rows = at == 0 || own == rows ? own : -1;
  });
  return std::max<int64_t>(rows, 0);
}

bool Batcher::can_join(const Feeds& one, const Feeds& other) const {
  return joining_ != Joining::kAlike || are_alike(one, other);
}

bool Batcher::are_alike(const Feeds& one, const Feeds& other) const {
  if (one.inputs != other.inputs) return false;
  bool fits = true;
  for_each_input(route_, one, [&](const Port& port, size_t at) {
    fits = fits &&
           gateway::can_join(value_of(one, port, at), value_of(other, port, at), settings_.pads);
  });
  return fits;
}

std::vector<Batcher::Group> Batcher::grouped(std::span<Member> members) const {
  std::vector<Group> groups;
  for (Member& member : members) {
    const auto found = std::ranges::find_if(groups, [&](const Group& group) {
      return joining_ == Joining::kAlike ||
             (joining_ == Joining::kAny && are_alike(*group[0]->feeds, *member.feeds));
    });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(&member);
  }
  return groups;
}

Feeds Batcher::joined(const Group& members) const {
  Feeds feeds;
  for_each_input(route_, *members[0]->feeds, [&](const Port& port, size_t at) {
    std::vector<Slice> slices;
    int64_t rows = 0;
    for (const Member* member : members) {
      const Value value = value_of(*member->feeds, port, at);
      rows += slices.emplace_back(Slice{value, 0, count_rows(value)}).end;
    }
    // A real row fills the batch up, since a graph may refuse one of zeros.
    const auto size = std::ranges::lower_bound(settings_.sizes, rows);
    for (; size != settings_.sizes.end() && rows < *size; ++rows) {
      slices.push_back({slices[0].value, 0, 1});
    }
    add(feeds, port, slices);
  });
  return feeds;
}

Feeds Batcher::cut(const Feeds& feeds, int64_t row) const {
  Feeds one;
  for_each_input(route_, feeds, [&](const Port& port, size_t at) {
    const Slice slice{value_of(feeds, port, at), row, row + 1};
    add(one, port, {&slice, 1});
  });
  return one;
}

// Throws if the outputs do not have that many rows.
void Batcher::share_out(const Group& members, int64_t rows, std::span<Output> outputs) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (count_rows({outputs[i].kind, outputs[i].parts}) == rows) continue;
    throw Error(Code::kFailedPrecondition, "Output " + quote(route_.outputs[i].name) +
                                               " does not have one row for each row of the inputs");
  }
  int64_t end = 0;
  for (Member* member : members) {
    const int64_t begin = std::exchange(end, end + rows_of(*member->feeds));
    member->outcome = Outcome{};
    for (const Output& output : outputs) {
      const Slice slice{{output.kind, output.parts}, begin, end};
      member->outcome->outputs.push_back({output.kind, join({&slice, 1})});
    }
  }
}

// Throws if the run fails, or does not give each member its rows.
void Batcher::answer_together(std::span<Member> members, const RunOnce& run) const {
  const std::vector<Group> groups = grouped(members);
  std::vector<Feeds> calls;
  for (const Group& group : groups) calls.push_back(joined(group));
  Feeds all;
  for (const Feeds& call : calls) all.add_call(call);
  auto outputs = run(calls.size() == 1 ? calls[0] : all,
                     deadline_of(*std::ranges::max_element(members, {}, deadline_of)));
  const size_t count = route_.outputs.size();
  for (size_t i = 0; i < groups.size(); ++i) {
    share_out(groups[i], rows_of(calls[i]), std::span(outputs).subspan(i * count, count));
  }
}

void Batcher::answer(std::span<Member> members, const RunOnce& run) const {
  for (Member& member : members) member.outcome.reset();
  if (std::ranges::none_of(members, is_wanted)) return;
  if (members.size() == 1) return answer_alone(members[0], run);
  try {
    return answer_together(members, run);
  } catch (const std::exception&) {
    // Halving finds the calls that are at fault in a few runs, and answers the others.
  }
  answer(members.first(members.size() / 2), run);
  answer(members.subspan(members.size() / 2), run);
}

std::string Batcher::try_rows(std::span<const Feeds> requests, const RunOnce& run) const {
  std::vector<Feeds> rows;
  std::vector<std::vector<Output>> alone;
  for (const Feeds& request : requests) {
    for (int64_t row = 0; row < rows_of(request) && rows.size() < kRowsTried; ++row) {
      Feeds one = cut(request, row);
      Member member{&one};
      if (rows.empty() || can_join(rows[0], one)) answer_alone(member, run);
      if (!member.outcome || member.outcome->error) continue;
      alone.push_back(std::move(member.outcome->outputs));
      rows.push_back(std::move(one));
    }
  }
  if (rows.empty()) return "";
  std::vector<Member> members;
  for (size_t i = 0; i < std::max<size_t>(rows.size(), 2); ++i) {
    members.push_back({&rows[i % rows.size()]});
  }
  try {
    answer_together(members, run);
  } catch (const Error& error) {
    return std::string("rows that succeed alone fail together. ") + error.what();
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t k = 0; k < route_.outputs.size(); ++k) {
      auto how = how_it_differs(route_.outputs[k], members[i].outcome->outputs[k], alone[i][k]);
      if (!how.empty()) return how;
    }
  }
  return "";
}

}  // namespace gateway
