// gateway._native: the Python binding of the core. gateway/_native.pyi lists it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/serving/holds.h"
#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "gil.h"
#include "plan.h"
#include "values.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

// Releases its claim when Python collects it.
struct Owner {
  explicit Owner(Handle owned) : handle(owned) {}
  ~Owner() { release(handle); }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  const Handle handle;
};

// The host's end of a slot. It does not keep the slot alive.
class Publisher {
 public:
  Handle open() {
    auto slot = std::make_shared<Slot>();
    slot_ = slot;
    return gateway::open(std::move(slot));
  }

  bool wanted() const { return !slot_.expired(); }

  // Takes over the handle, and returns the one to retire, which is the same if the slot has gone.
  Handle swap(Slot::Version next) const {
    const auto slot = slot_.lock();
    return slot ? slot->swap(std::move(next)) : next.handle;
  }

 private:
  std::weak_ptr<Slot> slot_;
};

template <class Work>
auto unlocked(Work work) {
  const WithoutGil released;
  return work();
}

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

nb::list call(const Owner& owner, Handle version, RouteId route, const nb::list& encoded,
              int64_t timeout_ms, bool interruptible, nb::handle empty, const nb::dict& dtypes) {
  const auto arguments = read_arguments(encoded);
  std::vector<Output> outputs;
  {
    WithoutGil released;
    CallOptions options{timeout_ms, {}};
    if (interruptible) options.interrupted = [&released] { return released.signal_raised(); };
    outputs = Lease(owner.handle, version).call(route, arguments, options);
  }
  return write_outputs(outputs, empty, dtypes);
}

void warm(const Owner& owner, RouteId route, const nb::list& encoded) {
  const auto arguments = read_arguments(encoded);
  CallOptions options;
  options.metered = false;
  unlocked([&] { Lease(owner.handle).call(route, arguments, options); });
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
  module.def("stats", [] {
    const Stats now = stats();
    return nb::make_tuple(now.models, now.handles, now.bytes);
  });
}

void bind_models(nb::module_& module) {
  module.def("load", [](nb::handle plan) {
    return unlocked([copy = read_plan(plan)] { return load(copy); });
  });
  nb::class_<Owner>(module, "Owner")
      .def(nb::init<Handle>())
      .def("share", [](const Owner& self) { return share(self.handle); })
      .def("close", [](const Owner& self) { unlocked([&] { close(self.handle); }); })
      .def(
          "signature",
          [](const Owner& self, Handle version, const std::optional<std::string>& key) {
            return Lease(self.handle, version)->signature(key);
          },
          nb::arg("version"), nb::arg("key").none())
      .def("respell",
           [](const Owner& self, Handle version, RouteId signature, const Names& names) {
             return Lease(self.handle, version)->respell(signature, names);
           })
      .def("by_names",
           [](const Owner& self, Handle version, const Names& feeds, const Names& fetches,
              const Names& targets) {
             return Lease(self.handle, version)->by_names(feeds, fetches, targets);
           })
      .def("metrics",
           [](const Owner& self, Handle version, RouteId signature) {
             return Lease(self.handle, version)->meter(signature).read();
           })
      .def("call", call)
      .def("warm", warm);
  nb::class_<Publisher>(module, "Publisher")
      .def(nb::init<>())
      .def("open", &Publisher::open)
      .def("wanted", &Publisher::wanted)
      .def("swap", [](const Publisher& self, Handle handle, nb::handle description) {
        return unlocked([&, text = read_text(description)] { return self.swap({handle, text}); });
      });
  module.def("retire", [](Handle version) { unlocked([&] { retire(version); }); });
}

}  // namespace
}  // namespace gateway::python

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // a daemon thread may hold a model at exit
  nb::object from_native = nb::module_::import_("gateway._errors").attr("from_native");
  nb::register_exception_translator(gateway::python::translate, from_native.release().ptr());
  gateway::python::bind_runtime(module);
  gateway::python::bind_models(module);
}
