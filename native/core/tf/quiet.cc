#include "core/tf/quiet.h"

#include <ios>
#include <new>
#include <string_view>

namespace gateway {
namespace {

FILE* real_stderr = nullptr;
const char* hidden = nullptr;

// absl writes each message whole, and the stream is unbuffered, so one write is one message.
ssize_t filter(void*, const char* data, size_t size) {
  const std::string_view message(data, size);
  const bool noise = message.starts_with(hidden) ||
                     message.starts_with("WARNING: All log messages before absl::InitializeLog()");
  return static_cast<ssize_t>(noise ? size : std::fwrite(data, 1, size, real_stderr));
}

// The stream is never closed: another thread may have read `stderr` while it pointed here.
FILE* filtered_stream() {
  static FILE* const stream = [] {
    FILE* opened = fopencookie(nullptr, "w", {nullptr, filter, nullptr, nullptr});
    if (opened == nullptr) throw std::bad_alloc();
    std::setvbuf(opened, nullptr, _IONBF, 0);
    return opened;
  }();
  return stream;
}

}  // namespace

Quiet::Quiet(const char* prefix) {
  static const std::ios_base::Init streams;  // or else std::cerr would keep the filter
  hidden = prefix;
  real_stderr = stderr;
  stderr = filtered_stream();  // glibc documents stderr as assignable
}

Quiet::~Quiet() { stderr = real_stderr; }

}  // namespace gateway
