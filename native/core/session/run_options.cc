#include "core/session/run_options.h"

#include <algorithm>

namespace gateway {
namespace {

constexpr char kTimeoutTag = 0x10;  // field 2, a varint
constexpr std::string_view kSoftwareTrace = "\x08\x01";
constexpr uint64_t kVarint = 0, kSized = 2;

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

}  // namespace

int64_t timeout_in(std::string_view options) {
  int64_t timeout = 0;
  while (!options.empty()) {
    const uint64_t tag = take_varint(options), type = tag % 8;
    if (type != kVarint && type != kSized) return 0;  // RunOptions has no other kind of field
    const uint64_t value = take_varint(options);
    if (tag == kTimeoutTag) timeout = static_cast<int64_t>(value);
    if (type == kSized) options.remove_prefix(std::min<uint64_t>(value, options.size()));
  }
  return std::max<int64_t>(timeout, 0);
}

// Of two values for one field, the later wins.
std::string with_deadline(std::string_view options, Clock::time_point deadline) {
  std::string bytes(options);
  if (deadline == kNever) return bytes;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  auto rest = static_cast<uint64_t>(std::max<int64_t>(left.count(), 1));
  bytes += kTimeoutTag;
  for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
  return bytes + static_cast<char>(rest);
}

std::string with_tracing(std::string_view options) {
  return std::string(kSoftwareTrace).append(options);
}

}  // namespace gateway
