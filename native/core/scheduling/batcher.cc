#include "core/scheduling/batcher.h"

#include <algorithm>

#include "core/util/warnings.h"
#include "core/values/compare.h"

namespace gateway {
namespace {

// Every call of the first few batches is also run alone. After that one call is, now and then.
constexpr int kProofs = 3;
constexpr int64_t kTimeForEachCheck = 100;
constexpr size_t kRowsVetted = 8;

// Kernels add in another order for another batch size, so floats differ by rounding.
double margin_for(const Tensor& tensor) {
  const bool is_half = info(tensor.dtype()).size == 2;
  return (is_half ? 2e-2 : 1e-4) * largest_float(tensor) + 1e-6;
}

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

bool has_answer(const Member& member) { return member.outcome && !member.outcome->error; }

bool is_stop(const Error& error) {
  return error.code() == Code::kDeadlineExceeded || error.code() == Code::kCancelled ||
         error.code() == Code::kResourceExhausted;
}

bool are_the_same(const Feeds& one, const Feeds& other) {
  return std::ranges::equal(one.tensors, other.tensors,
                            [](auto& a, auto& b) { return is_close(a, b, 0); });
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

Batcher::Batcher(const Route& route, Batching settings, std::shared_ptr<Licence> licence)
    : route_(route), settings_(std::move(settings)), licence_(std::move(licence)) {}

int64_t Batcher::rows_of(const Feeds& feeds) const {
  int64_t rows = 0;
  for_each_input(route_, feeds, [&](const Port& port, size_t at) {
    const int64_t own = count_rows(value_of(feeds, port, at));
    rows = at == 0 || own == rows ? own : -1;
  });
  return std::max<int64_t>(rows, 0);
}

bool Batcher::can_join(const Feeds& one, const Feeds& other) const {
  if (one.inputs != other.inputs) return false;
  bool fits = true;
  for_each_input(route_, one, [&](const Port& port, size_t at) {
    fits = fits &&
           gateway::can_join(value_of(one, port, at), value_of(other, port, at), settings_.pads);
  });
  return fits;
}

Feeds Batcher::joined(std::span<const Member> members) const {
  Feeds feeds;
  for_each_input(route_, *members[0].feeds, [&](const Port& port, size_t at) {
    std::vector<Slice> slices;
    int64_t rows = 0;
    for (const Member& member : members) {
      const Value value = value_of(*member.feeds, port, at);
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

Feeds Batcher::cut(const Feeds& feeds, int64_t begin, int64_t end) const {
  Feeds some;
  for_each_input(route_, feeds, [&](const Port& port, size_t at) {
    const Slice slice{value_of(feeds, port, at), begin, end};
    add(some, port, {&slice, 1});
  });
  return some;
}

// Returns how the member's share of a batch differs from its answer alone, or nothing.
std::string Batcher::compare(const Feeds& alone, const Member& member,
                             std::span<const double> margins, const RunOnce& run) const {
  std::vector<Output> wanted;
  try {
    wanted = run(alone, kNever);
  } catch (const Error& error) {
    if (is_stop(error)) throw;
    return std::string("a call that fails alone succeeds beside others. Alone: ") + error.what();
  }
  auto margin = margins.begin();
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string output = "its output " + quote(route_.outputs[i].name);
    for (size_t part = 0; part < wanted[i].parts.size(); ++part) {
      const Tensor &got = member.outcome->outputs[i].parts[part], &want = wanted[i].parts[part];
      if (is_close(got, want, *margin++)) continue;
      return got.shape() == want.shape()
                 ? output +
                       " has other values in a batch than alone, so its rows depend on each "
                       "other, or on chance."
                 : output + " has shape " + shape_text(got.shape()) +
                       " for a call in a batch, and " + shape_text(want.shape()) +
                       " for the same call alone.";
    }
  }
  return "";
}

// Each call is compared as it lies in the batch, which is with its padding.
std::string Batcher::check(std::span<const Member> members, const Feeds& feeds,
                           std::span<const Output> outputs, const RunOnce& run) {
  const auto start = Clock::now();
  std::vector<double> margins;
  for (const Output& output : outputs) {
    std::ranges::transform(output.parts, std::back_inserter(margins), margin_for);
  }
  const auto is_as_first = [&](auto& member) {
    return are_the_same(*member.feeds, *members[0].feeds);
  };
  // Calls that are all the same prove little, and one of them stands for the rest.
  const bool is_full = proofs_ < kProofs && !std::ranges::all_of(members, is_as_first);
  const size_t sample = members.size() - 1 - checks_++ % members.size();
  int64_t end = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const int64_t begin = std::exchange(end, end + rows_of(*members[i].feeds));
    if (!is_full && i != sample) continue;
    std::string flaw = compare(cut(feeds, begin, end), members[i], margins, run);
    if (!flaw.empty()) return flaw;
  }
  if (is_full) ++proofs_;
  credit_ns_ = is_full ? 0 : -kTimeForEachCheck * (Clock::now() - start).count();
  return "";
}

// This finds the calls that are at fault in a few runs, and answers the others.
Batcher::Report Batcher::in_halves(std::span<Member> members, const RunOnce& run,
                                   const Error& error) {
  for (const auto half : {members.first(members.size() / 2), members.subspan(members.size() / 2)}) {
    if (Report report = attempt(half, run); !report.flaw.empty()) return report;
  }
  if (is_stop(error) || !std::ranges::all_of(members, has_answer)) return {};
  return {.flaw = std::string("calls that succeed apart fail together. Together: ") + error.what()};
}

Batcher::Report Batcher::attempt(std::span<Member> members, const RunOnce& run) {
  for (Member& member : members) member.outcome.reset();
  if (std::ranges::none_of(members, is_wanted)) return {};
  if (members.size() == 1) {
    answer_alone(members[0], run);
    return {.took_one_run = true};
  }
  try {
    const auto start = Clock::now();
    const Feeds feeds = joined(members);
    const auto outputs =
        run(feeds, deadline_of(*std::ranges::max_element(members, {}, deadline_of)));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (count_rows({outputs[i].kind, outputs[i].parts}) == rows_of(feeds)) continue;
      return {.flaw = "its output " + quote(route_.outputs[i].name) +
                      " does not have one row for each row of the inputs."};
    }
    int64_t end = 0;
    for (Member& member : members) {
      const int64_t begin = std::exchange(end, end + rows_of(*member.feeds));
      member.outcome = Outcome{};
      for (const Output& output : outputs) {
        const Slice slice{{output.kind, output.parts}, begin, end};
        member.outcome->outputs.push_back({output.kind, join({&slice, 1})});
      }
    }
    const bool is_due = (credit_ns_ += (Clock::now() - start).count()) > 0 || proofs_ < kProofs;
    if (!is_due || std::ranges::none_of(members, is_wanted)) return {.took_one_run = true};
    return {.flaw = check(members, feeds, outputs, run)};
  } catch (const std::exception&) {
    return in_halves(members, run, current_error());
  }
}

bool Batcher::answer(std::span<Member> members, const RunOnce& run) {
  const Report report = attempt(members, run);
  if (report.flaw.empty()) return report.took_one_run;
  if (!licence_->is_revoked.exchange(true)) warn(licence_->warning + report.flaw);
  for (Member& member : members) answer_alone(member, run);
  return false;
}

std::string Batcher::vet(std::span<const Feeds> requests, const RunOnce& run) {
  const auto most = std::min(kRowsVetted, static_cast<size_t>(settings_.most_rows));
  std::vector<Feeds> rows;
  for (const Feeds& request : requests) {
    for (int64_t row = 0; row < rows_of(request) && rows.size() < most; ++row) {
      Feeds one = cut(request, row, row + 1);
      if (rows.empty() || can_join(rows[0], one)) rows.push_back(std::move(one));
    }
  }
  std::vector<Member> members;
  for (const Feeds& row : rows) members.push_back({&row});
  if (members.size() == 1 && most > 1) members.push_back({&rows[0]});
  std::string flaw = attempt(members, run).flaw;
  if (!flaw.empty()) licence_->is_revoked = true;
  proofs_ = 0;  // real traffic may be unlike these
  return flaw;
}

}  // namespace gateway
