// The core cannot log, since its threads enter neither Python nor Java. It leaves each warning
// here, and the binding that next finishes a call logs it. Any thread may use these functions.
#pragma once

#include <optional>
#include <string>

namespace gateway {

void warn(std::string message);

// Returns a warning that nobody has logged yet. It takes no lock if there is none.
std::optional<std::string> take_warning();

}  // namespace gateway
