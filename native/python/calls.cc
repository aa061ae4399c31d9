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

// Returns the outputs, and then None or else the version, its number and the outputs' names.
nb::tuple deliver(const std::vector<Output>& outputs, const std::shared_ptr<const Layout>& layout,
                  nb::handle empty, const nb::dict& dtypes) {
  // A signal handler may raise just as the call ends.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const nb::list values = write_outputs(outputs, empty, dtypes);
  if (!layout) return nb::make_tuple(values, nb::none());
  nb::list names;
  for (const Port& port : layout->outputs) names.append(to_text(port.name));
  return nb::make_tuple(values, nb::make_tuple(layout->version, layout->number, names));
}

nb::tuple make_call(const PythonRef& ref, SelectorId selector, uint64_t known_version,
                    const nb::list& encoded, int64_t timeout_ms, bool interruptible,
                    nb::handle trace, nb::handle empty, const nb::dict& dtypes) {
  const auto arguments = read_arguments(encoded);
  CallOptions options{.timeout_ms = timeout_ms, .known_version = known_version};
  if (!trace.is(Py_False)) options.trace = std::make_shared<Trace>();
  Reply reply;
  {
    WithoutGil released;
    if (interruptible) {
      options.manner = Manner::kInterruptible;
      options.interrupted = [&released] { return released.signal_raised(); };
    }
    reply = call(ref.id, selector, arguments, options);
  }
  nb::tuple delivered = deliver(reply.outputs, reply.layout, empty, dtypes);
  if (const auto& taken = options.trace) {
    trace["spans"] = nb::cast(taken->spans);
    trace["metadata"] = nb::bytes(taken->metadata.data(), taken->metadata.size());
  }
  return delivered;
}

PythonJob begin(const PythonRef& ref, SelectorId selector, uint64_t known_version,
                const nb::list& encoded, int64_t timeout_ms) {
  const auto arguments = read_arguments(encoded);
  const CallOptions options{
      .timeout_ms = timeout_ms, .manner = Manner::kAsync, .known_version = known_version};
  return PythonJob(unlocked([&] { return call(ref.id, selector, arguments, options).job; }));
}

std::vector<Output> run_own(const PythonRef& ref, SelectorId selector, const nb::list& encoded) {
  const auto arguments = read_arguments(encoded);
  return unlocked([&] { return call(ref.id, selector, arguments, {0, Manner::kOwn}).outputs; });
}

nb::str try_rows(const PythonRef& ref, RouteId signature, const nb::list& encoded) {
  std::vector<Scheduler::Request> requests;
  for (nb::handle each : encoded) {
    requests.emplace_back(nb::cast<SelectorId>(each[0]),
                          read_arguments(nb::cast<nb::list>(each[1])));
  }
  return to_text(unlocked([&] { return Lease(ref.id).scheduler().try_rows(signature, requests); }));
}

}  // namespace

void bind_calls(nb::module_& module, nb::class_<PythonRef>& refs) {
  nb::class_<PythonMailbox>(module, "Mailbox")
      .def(nb::init<>())
      .def("fileno", [](const PythonMailbox& self) { return self.mailbox->descriptor(); })
      .def("take", [](const PythonMailbox& self) { return self.mailbox->take({}); });
  nb::class_<PythonJob>(module, "Job")
      .def("announce", [](const PythonJob& self, const PythonMailbox& to,
                          Ticket ticket) { self.job->announce(to.mailbox, ticket); })
      .def("cancel", [](const PythonJob& self) { self.job->cancel(); })
      .def("collect", [](const PythonJob& self, nb::handle empty, const nb::dict& dtypes) {
        const auto outputs = self.job->wait();
        return deliver(outputs, self.job->layout(), empty, dtypes);
      });
  refs.def("call", make_call)
      .def("begin", begin)
      .def("answer",
           [](const PythonRef& self, SelectorId selector, const nb::list& encoded, nb::handle empty,
              const nb::dict& dtypes) {
             return write_outputs(run_own(self, selector, encoded), empty, dtypes);
           })
      .def("warm", [](const PythonRef& self, SelectorId selector,
                      const nb::list& encoded) { run_own(self, selector, encoded); })
      .def("try_rows", try_rows)
      .def("allow_batching", [](const PythonRef& self, RouteId signature, const Names& lengths) {
        Lease(self.id).scheduler().allow_batching(signature, lengths);
      });
}

}  // namespace gateway::python
