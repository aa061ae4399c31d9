#include "calls.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/serving/versions.h"
#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

// This is gateway._native.Mailbox.
struct PythonMailbox {
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
};

// This is gateway._native.Job. It cancels the call when Python collects it.
struct PythonJob {
  explicit PythonJob(std::shared_ptr<Job> begun) : job(std::move(begun)) {}
  PythonJob(PythonJob&&) = default;
  ~PythonJob() {
    if (job) job->cancel();
  }

  std::shared_ptr<Job> job;
};

// A message may quote a caller's binary data.
nb::str to_text(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

nb::list deliver(const std::vector<Output>& outputs, nb::handle empty, const nb::dict& dtypes) {
  // A signal handler may raise just as the call ends.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return write_outputs(outputs, empty, dtypes);
}

CallOptions options_of(int64_t timeout_ms, int64_t waited_ns, Manner manner) {
  return {
      .timeout_ms = timeout_ms, .manner = manner, .waited = std::chrono::nanoseconds(waited_ns)};
}

nb::list call(const PythonHold& hold, HoldId version, RouteId route, const nb::list& encoded,
              int64_t timeout_ms, int64_t waited_ns, bool interruptible, nb::handle trace,
              nb::handle empty, const nb::dict& dtypes) {
  const auto arguments = read_arguments(encoded);
  CallOptions options = options_of(timeout_ms, waited_ns, Manner::kBlocking);
  if (!trace.is(Py_False)) options.trace = std::make_shared<Trace>();
  Reply reply;
  {
    WithoutGil released;
    if (interruptible) {
      options.manner = Manner::kInterruptible;
      options.interrupted = [&released] { return released.signal_raised(); };
    }
    reply = Lease(hold.id, version).call(route, arguments, options);
  }
  nb::list outputs = deliver(reply.outputs, empty, dtypes);
  if (const auto& taken = options.trace) {
    trace["spans"] = nb::cast(taken->spans);
    trace["metadata"] = nb::bytes(taken->metadata.data(), taken->metadata.size());
  }
  return outputs;
}

PythonJob begin(const PythonHold& hold, HoldId version, RouteId route, const nb::list& encoded,
                int64_t timeout_ms, int64_t waited_ns) {
  const auto arguments = read_arguments(encoded);
  const CallOptions options = options_of(timeout_ms, waited_ns, Manner::kAsync);
  return PythonJob(
      unlocked([&] { return Lease(hold.id, version).call(route, arguments, options).job; }));
}

std::optional<PythonJob> sit_out_gap(const PythonHold& hold, const std::optional<std::string>& key,
                                     int64_t timeout_ms, int64_t waited_ns, bool is_async) {
  const auto options =
      options_of(timeout_ms, waited_ns, is_async ? Manner::kAsync : Manner::kBlocking);
  auto job = unlocked([&] { return versions_of(hold.id)->sit_out_gap(key, options); });
  return job ? std::optional<PythonJob>(std::move(job)) : std::nullopt;
}

void wait(const PythonJob& self) {
  WithoutGil released;
  self.job->wait([&released] { return released.signal_raised(); });
}

std::vector<Output> run_own(const PythonHold& hold, RouteId route, const nb::list& encoded) {
  const auto arguments = read_arguments(encoded);
  return unlocked([&] { return Lease(hold.id).call(route, arguments, {0, Manner::kOwn}).outputs; });
}

nb::str try_rows(const PythonHold& hold, RouteId signature, const nb::list& encoded) {
  std::vector<std::vector<Argument>> requests;
  for (nb::handle each : encoded) requests.push_back(read_arguments(nb::cast<nb::list>(each)));
  return to_text(
      unlocked([&] { return Lease(hold.id).scheduler().try_rows(signature, requests); }));
}

}  // namespace

void bind_calls(nb::module_& module, nb::class_<PythonHold>& holds) {
  nb::class_<PythonMailbox>(module, "Mailbox")
      .def(nb::init<>())
      .def("fileno", [](const PythonMailbox& self) { return self.mailbox->descriptor(); })
      .def("take", [](const PythonMailbox& self) { return self.mailbox->take({}); });
  nb::class_<PythonJob>(module, "Job")
      .def("announce", [](const PythonJob& self, const PythonMailbox& to,
                          Ticket ticket) { self.job->announce(to.mailbox, ticket); })
      .def("cancel", [](const PythonJob& self) { self.job->cancel(); })
      .def("wait", wait)
      .def("collect", [](const PythonJob& self, nb::handle empty, const nb::dict& dtypes) {
        return deliver(self.job->wait(), empty, dtypes);
      });
  holds.def("call", call)
      .def("sit_out_gap", sit_out_gap, nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("begin", begin)
      .def("answer",
           [](const PythonHold& self, RouteId route, const nb::list& encoded, nb::handle empty,
              const nb::dict& dtypes) {
             return write_outputs(run_own(self, route, encoded), empty, dtypes);
           })
      .def("warm", [](const PythonHold& self, RouteId route,
                      const nb::list& encoded) { run_own(self, route, encoded); })
      .def("try_rows", try_rows)
      .def("allow_batching", [](const PythonHold& self, RouteId signature, const Names& lengths) {
        Lease(self.id).scheduler().allow_batching(signature, lengths);
      });
}

}  // namespace gateway::python
