// The core reports every failure as an Error, which each binding turns into its own exception.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace gateway {

// These are TensorFlow's status codes. Those that only TensorFlow raises pass through unnamed.
enum class Code : int {
  kCancelled = 1,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
};

// Carries a status code, and a message that names the cause and the cure.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

// Returns the exception being handled, as an Error. Call it inside a catch block.
inline Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "Out of native memory. Call with a smaller batch."};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  }
}

// Puts a name in quotes for a message. Control characters are spelt out: they are invisible, and a
// NUL would end the message.
inline std::string quote(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) {
    if (static_cast<unsigned char>(c) < ' ') {
      text += {'\\', 'x', static_cast<char>('0' + c / 16), "0123456789abcdef"[c % 16]};
    } else {
      text += c;
    }
  }
  return text + '"';
}

}  // namespace gateway
