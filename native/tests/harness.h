// Gives the core's tests their macros and their inputs. tests/project/test_sanitizers.py builds and
// runs them.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/serving/references.h"

#define CHECK(condition)                                                       \
  do {                                                                         \
    if (!(condition)) {                                                        \
      std::fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
      std::_Exit(1);                                                           \
    }                                                                          \
  } while (false)

#define TEST(name)                                                                        \
  static void name();                                                                     \
  [[maybe_unused]] static const bool name##_listed = tests().emplace(#name, name).second; \
  static void name()

namespace gateway::test {

inline std::map<std::string, void (*)()>& tests() {
  static std::map<std::string, void (*)()> all;
  return all;
}

// This is the folder of the models in tests/models/basic.py.
inline std::string models;

// This is the clock of the tests that need one. It moves only when a test moves it.
inline Clock::time_point fake_time{std::chrono::hours(1)};
inline Clock::time_point fake_now() { return fake_time; }

// Stands in for a binding's array, and checks that each read stays inside it.
template <class T>
class Vector : public Elements {
 public:
  explicit Vector(std::vector<T> values) : values_(std::move(values)) {}
  void read(size_t first, size_t count, void* out) const override {
    CHECK(first + count <= values_.size());
    std::memcpy(out, values_.data() + first, count * sizeof(T));
  }

 private:
  std::vector<T> values_;
};

template <class T>
Array array(DType dtype, Shape shape, std::vector<T> values) {
  return {dtype, std::move(shape), std::make_unique<Vector<T>>(std::move(values))};
}

inline Array longs(const std::vector<int64_t>& values) {
  return array(DType::kInt64, {std::ssize(values)}, values);
}

template <class... Parts>
Argument argument(Form form, Parts... parts) {
  Argument made;
  made.form = form;
  (made.parts.push_back(std::move(parts)), ...);
  return made;
}

// Returns a plan with no signatures, to call by graph name.
inline Plan plan_for(const std::string& model) {
  Plan plan;
  plan.name = model;
  plan.directory = models + "/" + model;
  plan.tags = {"serve"};
  plan.config = std::string("\x0a\x07\x0a\x03GPU\x10\x00", 9);                  // no GPU
  plan.caller_thread_options = "\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";  // pool -1
  plan.run_on = RunOn::kAuto;
  return plan;
}

// Returns the message of the Error that `action` throws, or nothing.
inline std::string refusal(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace gateway::test
