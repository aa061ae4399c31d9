#include "watch.h"

#include "core/engine/scratch.h"
#include "core/serving/versions.h"
#include "gil.h"
#include "hold.h"
#include "plan.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

// This is gateway._native.Versions, through which a watcher swaps versions in. It has no hold, so
// the model goes when its users have closed theirs.
class PythonVersions {
 public:
  PythonHold open() {
    auto versions = std::make_shared<Versions>();
    versions_ = versions;
    return PythonHold(hold_watched(std::move(versions)));
  }

  bool is_held() const { return !versions_.expired(); }

  // Returns the hold to retire, which is the new version's own if the model has gone.
  HoldId swap(HoldId version, nb::handle description) const {
    HoldId before = version;
    use([&, text = read_text(description)](Versions& in) { before = in.swap({version, text}); });
    return before;
  }

  HoldId vacate(nb::handle failure) const {
    HoldId before = 0;
    use([&, text = read_text(failure)](Versions& in) { before = in.vacate(text); });
    return before;
  }

  void describe(nb::handle description) const {
    use([text = read_text(description)](Versions& in) { in.describe(text); });
  }

  void post(nb::handle status, const nb::list& events) const {
    std::vector<std::string> texts;
    for (nb::handle event : events) texts.push_back(read_text(event));
    use([&, text = read_text(status)](Versions& in) { in.bulletin.post(text, texts); });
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

bool close_within(HoldId hold, double seconds) {
  return unlocked([&] {
    const auto end = Clock::now() + std::chrono::duration<double>(seconds);
    bool is_late = false;
    close(hold, [&] { return is_late = Clock::now() > end; });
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
      .def("post", &PythonVersions::post);
  nb::class_<PythonScratch>(module, "Scratch")
      .def(nb::init<nb::handle>())
      .def("release", [](PythonScratch& self) { self.kept.reset(); });
  module.def("retire", [](HoldId version) { unlocked([&] { retire(version); }); });
  module.def("close_within", close_within);
  module.def("cancel_runs", [](HoldId hold) { unlocked([&] { cancel_runs(hold); }); });
}

}  // namespace gateway::python
