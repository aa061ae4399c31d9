#include "watch.h"

#include "core/serving/versions.h"
#include "core/session/scratch.h"
#include "gil.h"
#include "plan.h"
#include "reference.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

// This is gateway._native.Versions, through which a watcher swaps versions in. It has no reference,
// so the model goes when its users have closed theirs.
class PythonVersions {
 public:
  PythonRef open() {
    auto versions = std::make_shared<Versions>();
    versions_ = versions;
    return PythonRef(ref_to_watched(std::move(versions)));
  }

  bool is_held() const { return !versions_.expired(); }

  // Returns the reference to retire, which is the new version's own if the model has gone.
  RefId swap(RefId version, int64_t number, nb::handle description) const {
    RefId before = version;
    use([&, text = read_text(description)](Versions& in) {
      before = in.swap(version, number, text);
    });
    return before;
  }

  RefId vacate(nb::handle failure) const {
    RefId before = 0;
    use([&, text = read_text(failure)](Versions& in) { before = in.vacate(text); });
    return before;
  }

  void describe(nb::handle description) const {
    use([text = read_text(description)](Versions& in) { in.describe(text); });
  }

  void set_status(nb::handle status) const {
    use([text = read_text(status)](Versions& in) { in.set_status(text); });
  }

 private:
  // The GIL is let go, since this may come to be the last user, which frees the model.
  template <class Work>
  void use(Work work) const {
    unlocked([&] {
      if (const auto versions = versions_.lock()) work(*versions);
    });
  }

  std::weak_ptr<Versions> versions_;
};

// This is gateway._native.Scratch.
struct PythonScratch {
  explicit PythonScratch(nb::handle folder) : kept(read_text(folder)) {}

  std::optional<Scratch> kept;
};

bool close_within(RefId ref, double seconds) {
  return unlocked([&] {
    const auto end = Clock::now() + std::chrono::duration<double>(seconds);
    bool is_late = false;
    close(ref, [&] { return is_late = Clock::now() > end; });
    return !is_late;
  });
}

}  // namespace

void bind_watch(nb::module_& module) {
  nb::class_<PythonVersions>(module, "Versions")
      .def(nb::init<>())
      .def("open", &PythonVersions::open)
      .def("is_held", &PythonVersions::is_held)
      .def("swap", &PythonVersions::swap)
      .def("vacate", &PythonVersions::vacate)
      .def("describe", &PythonVersions::describe)
      .def("set_status", &PythonVersions::set_status);
  nb::class_<PythonScratch>(module, "Scratch")
      .def(nb::init<nb::handle>())
      .def("release", [](PythonScratch& self) { self.kept.reset(); });
  module.def("retire", [](RefId version) { unlocked([&] { retire(version); }); });
  module.def("close_within", close_within);
  module.def("cancel_runs", [](RefId ref) { unlocked([&] { cancel_runs(ref); }); });
}

}  // namespace gateway::python
