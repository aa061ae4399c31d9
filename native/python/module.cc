// Binds the core to Python, as gateway._native. gateway/_native.pyi describes each function.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "calls.h"
#include "core/backends/openvino.h"
#include "core/backends/partition_op.h"
#include "core/serving/references.h"
#include "core/tf/runtime.h"
#include "core/util/heap.h"
#include "core/values/compare.h"
#include "gil.h"
#include "java.h"
#include "plan.h"
#include "reference.h"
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

void close_ref(const PythonRef& ref) {
  {
    WithoutGil released;
    // A handler that waited here would wait for the call that it has interrupted.
    if (is_handling_signal) return release(ref.id);
    close(ref.id, [&] { return released.signal_raised(); });
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
}

// Uses the current version. While there is none it waits, and a signal can end that wait.
template <class Work>
auto awaiting(const PythonRef& ref, Work work) {
  WithoutGil released;
  return work(Lease(ref.id, [&] { return released.signal_raised(); }));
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

// This is gateway._native.Partitions, which keeps compiled partitions until a model takes them
// over.
struct PythonPartitions {
  Partitions compiled;
};

void bind_backends(nb::module_& module) {
  module.def("open_openvino", [](nb::handle library, nb::handle temporary) {
    unlocked([path = read_text(library), folder = read_text(temporary)] {
      open_openvino(path, folder);
    });
  });
  module.def("trim_heap", [] { unlocked(trim_heap); });
  module.def("with_bins", [](nb::handle packing, const std::vector<nb::tuple>& parts,
                             nb::handle empty, const nb::dict& dtypes) {
    Tensors inputs;
    for (const nb::tuple& part : parts) inputs.push_back(read_numbers(part));
    const Packer packer(read_packing(packing));
    std::vector<Output> packed;
    if (packer.accepts(inputs)) packed.push_back({Kind::kDense, packer.with_bins(inputs)});
    return write_outputs(packed, empty, dtypes);
  });
  nb::class_<PythonPartitions>(module, "Partitions")
      .def(nb::init<>())
      .def("compile",
           [](PythonPartitions& self, nb::handle plan) {
             auto partition = unlocked(
                 [copy = read_partition(plan)] { return std::make_shared<Partition>(copy); });
             self.compiled.push_back(partition);
             return offer_to_graphs(partition);
           })
      .def("clear", [](PythonPartitions& self) { self.compiled.clear(); });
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
    return PythonRef(unlocked([copy = read_plan(plan)] { return load(copy); }));
  });
  nb::class_<PythonRef> refs(module, "ModelRef");
  refs.def_ro("id", &PythonRef::id)
      .def("another", [](const PythonRef& self) { return PythonRef(another(self.id)); })
      .def("hand_over", &PythonRef::hand_over)
      .def("require_open", [](const PythonRef& self) { unlocked([&] { versions_of(self.id); }); })
      .def("close", close_ref)
      .def("release", [](const PythonRef& self) { unlocked([&] { release(self.id); }); })
      .def(
          "signature",
          [](const PythonRef& self, const std::optional<std::string>& key) {
            return awaiting(self, [&](const Lease& model) { return model->signature(key); });
          },
          nb::arg("key").none())
      .def("await_version",
           [](const PythonRef& self) { awaiting(self, [](const Lease&) { return true; }); })
      .def(
          "select",
          [](const PythonRef& self, std::optional<std::string> key, Names inputs, Names outputs,
             Names fetches) {
            const Selector selector{false, std::move(key), std::move(inputs), std::move(outputs),
                                    std::move(fetches)};
            return unlocked([&] { return select(self.id, selector); });
          },
          nb::arg("key").none(), nb::arg("inputs"), nb::arg("outputs") = Names(),
          nb::arg("fetches") = Names())
      .def("select_by_graph_names",
           [](const PythonRef& self, Names feeds, Names fetches, Names targets) {
             const Selector selector{
                 true, {}, std::move(feeds), {}, std::move(fetches), std::move(targets)};
             return unlocked([&] { return select(self.id, selector); });
           })
      .def("perform",
           [](const PythonRef& self, nb::handle action) {
             unlocked([&, copy = read_action(action)] { Lease(self.id)->perform(copy); });
           })
      .def("extend",
           [](const PythonRef& self, nb::handle extension, const PythonPartitions& parts) {
             unlocked([&, copy = read_extension(extension), compiled = parts.compiled] {
               Lease(self.id)->extend(copy, compiled);
             });
           })
      .def("add_nodes",
           [](const PythonRef& self, nb::handle extension) {
             unlocked([&, copy = read_extension(extension)] { Lease(self.id)->add_nodes(copy); });
           })
      .def("packing_counts",
           [](const PythonRef& self) {
             std::pair<int64_t, int64_t> counts;
             const Lease lease(self.id);
             for (const auto& partition : lease->partitions()) {
               if (const Packer* packer = partition->packer()) {
                 counts.first += packer->positions();
                 counts.second += packer->places();
               }
             }
             return counts;
           })
      .def("partition_counts",
           [](const PythonRef& self) {
             std::vector<std::pair<int64_t, int64_t>> counts;
             const Lease lease(self.id);
             for (const auto& partition : lease->partitions()) {
               counts.emplace_back(partition->answered(), partition->declined());
             }
             return counts;
           })
      .def("metrics",
           [](const PythonRef& self, const std::string& key) { return read_meter(self.id, key); });
  bind_calls(module, refs);
  module.def("writes", [](RefId ref) { return unlocked([&] { return Lease(ref)->writes(); }); });
  module.def("lost_tuning", [](RefId ref) { return unlocked([&] { return lost_tuning(ref); }); });
  module.def("ref_to_version", [](RefId ref) {
    return PythonRef(unlocked([&] { return Lease(ref).ref_to_version(); }));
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
  gateway::python::bind_backends(module);
  gateway::python::bind_comparison(module);
  gateway::python::bind_models(module);
  gateway::python::bind_watch(module);
  gateway::python::bind_java(module);
}
