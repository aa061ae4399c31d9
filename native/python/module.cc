// Binds the core to Python, as gateway._native. gateway/_native.pyi describes each function.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "calls.h"
#include "core/parts/openvino.h"
#include "core/parts/part_op.h"
#include "core/serving/holds.h"
#include "core/tf/runtime.h"
#include "core/util/heap.h"
#include "core/values/compare.h"
#include "gil.h"
#include "hold.h"
#include "plan.h"
#include "values.h"
#include "watch.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

nb::bytes to_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

void translate(const std::exception_ptr& thrown, void* raise) {
  const auto report = [&] {
    if (PyErr_Occurred() != nullptr) return;  // a signal handler's exception stopped the call
    const Error error = current_error();
    const auto made = nb::steal(PyObject_CallFunction(
        static_cast<PyObject*>(raise), "yi", error.what(), static_cast<int>(error.code())));
    if (made.is_valid()) PyErr_SetObject(made.type().ptr(), made.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error&) {
    report();
  } catch (const std::bad_alloc&) {
    report();
  }
}

void close_hold(const PythonHold& hold) {
  {
    WithoutGil released;
    // A handler that waited here would wait for the call that it has interrupted.
    if (is_handling_signal) return release(hold.id);
    close(hold.id, [&] { return released.signal_raised(); });
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
}

void bind_runtime(nb::module_& module) {
  module.def("open_runtime", [](nb::handle library, bool quiet) {
    unlocked([path = read_text(library), quiet] { open_runtime(path, quiet); });
  });
  module.def("tensorflow_version", tensorflow_version);
  module.def("refuse_if_forked", refuse_if_forked);
  module.def("load_op_library", [](nb::handle library) {
    return to_bytes(unlocked([path = read_text(library)] { return load_op_library(path); }));
  });
  module.def("op_definition", [](const std::string& op) -> std::optional<nb::bytes> {
    const auto found = op_definition(op);
    return found ? std::optional(to_bytes(*found)) : std::nullopt;
  });
  module.def("op_kernels", [](const std::string& op) { return to_bytes(op_kernels(op)); });
  module.def("checkpoint_string", [](nb::handle prefix, const std::string& key) {
    return to_bytes(
        unlocked([path = read_text(prefix), &key] { return checkpoint_string(path, key); }));
  });
  module.def("checkpoint_contents", [](nb::handle prefix) {
    return unlocked([path = read_text(prefix)] { return checkpoint_contents(path); });
  });
  module.def("stats", [] {
    const Stats now = stats();
    return nb::make_tuple(now.models, now.handles, now.bytes);
  });
}

// This is gateway._native.Parts, which keeps compiled parts until a model takes them over.
struct PythonParts {
  Parts compiled;
};

void bind_engine(nb::module_& module) {
  module.def("open_engine", [](nb::handle library) {
    unlocked([path = read_text(library)] { open_openvino(path); });
  });
  module.def("trim_heap", [] { unlocked(trim_heap); });
  nb::class_<PythonParts>(module, "Parts")
      .def(nb::init<>())
      .def("compile",
           [](PythonParts& self, nb::handle plan) {
             auto part =
                 unlocked([copy = read_part(plan)] { return std::make_shared<Part>(copy); });
             self.compiled.push_back(part);
             return offer_to_graphs(part);
           })
      .def("clear", [](PythonParts& self) { self.compiled.clear(); });
}

Floats floats_of(int dtype, const nb::bytes& bytes) {
  return {static_cast<DType>(dtype), {static_cast<const std::byte*>(bytes.data()), bytes.size()}};
}

void bind_comparison(nb::module_& module) {
  module.attr("TOLERANCE") = kTolerance;
  module.attr("LEAST_FLOOR") = kLeastFloor;
  module.def("typical_size", [](int dtype, const nb::bytes& values) {
    return typical_size(floats_of(dtype, values));
  });
  module.def(
      "difference", [](int dtype, const nb::bytes& got, const nb::bytes& wanted, double floor) {
        const Difference found = difference(floats_of(dtype, got), floats_of(dtype, wanted), floor);
        return std::pair(found.amount, found.index);
      });
}

void bind_models(nb::module_& module) {
  module.def("load", [](nb::handle plan) {
    return PythonHold(unlocked([copy = read_plan(plan)] { return load(copy); }));
  });
  nb::class_<PythonHold> holds(module, "Hold");
  holds.def_ro("id", &PythonHold::id)
      .def("another", [](const PythonHold& self) { return PythonHold(another(self.id)); })
      .def("hand_over", &PythonHold::hand_over)
      .def("require_open", [](const PythonHold& self) { unlocked([&] { versions_of(self.id); }); })
      .def("close", close_hold)
      .def("release", [](const PythonHold& self) { unlocked([&] { release(self.id); }); })
      .def(
          "signature",
          [](const PythonHold& self, HoldId version, const std::optional<std::string>& key) {
            return Lease(self.id, version)->signature(key);
          },
          nb::arg("version"), nb::arg("key").none())
      .def("respell",
           [](const PythonHold& self, HoldId version, RouteId signature, const Names& names) {
             return Lease(self.id, version)->respell(signature, names);
           })
      .def("narrow", [](const PythonHold& self, RouteId route,
                        const Names& outputs) { return Lease(self.id)->narrow(route, outputs); })
      .def("perform",
           [](const PythonHold& self, nb::handle action) {
             unlocked([&, copy = read_action(action)] { Lease(self.id)->perform(copy); });
           })
      .def("extend",
           [](const PythonHold& self, nb::handle extension, const PythonParts& parts) {
             unlocked([&, copy = read_extension(extension), compiled = parts.compiled] {
               Lease(self.id)->extend(copy, compiled);
             });
           })
      .def("add_nodes",
           [](const PythonHold& self, nb::handle extension) {
             unlocked([&, copy = read_extension(extension)] { Lease(self.id)->add_nodes(copy); });
           })
      .def("divert", [](const PythonHold& self, RouteId route,
                        const Names& fetches) { return Lease(self.id)->divert(route, fetches); })
      .def("part_counts",
           [](const PythonHold& self, HoldId version) {
             std::vector<std::pair<int64_t, int64_t>> counts;
             const Lease lease(self.id, version);
             for (const auto& part : lease->parts()) {
               counts.emplace_back(part->answered(), part->declined());
             }
             return counts;
           })
      .def("by_names",
           [](const PythonHold& self, HoldId version, const Names& feeds, const Names& fetches,
              const Names& targets) {
             return Lease(self.id, version)->by_names(feeds, fetches, targets);
           })
      .def("metrics",
           [](const PythonHold& self, const std::string& key) { return read_meter(self.id, key); });
  bind_calls(module, holds);
  module.def("writes", [](HoldId hold) { return unlocked([&] { return Lease(hold)->writes(); }); });
  module.def("hold_version", [](HoldId hold, HoldId version) {
    return PythonHold(unlocked([&] { return Lease(hold, version).hold_version(); }));
  });
}

}  // namespace
}  // namespace gateway::python

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // a daemon thread may hold a model at exit
  nb::object from_native = nb::module_::import_("gateway._errors").attr("from_native");
  nb::register_exception_translator(gateway::python::translate, from_native.release().ptr());
  Py_AtExit(gateway::end_work);
  gateway::python::bind_runtime(module);
  gateway::python::bind_engine(module);
  gateway::python::bind_comparison(module);
  gateway::python::bind_models(module);
  gateway::python::bind_watch(module);
}
