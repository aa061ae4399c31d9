// Starts CPython as a guest: no signal handlers, no locale or stdio changes, no PYTHON* variables.
#pragma once

#include <string>

#include "embed.h"

namespace gateway::embed {

// Starts Python, with the calling thread as its main one, and returns without the GIL. Throws
// runtime_error.
void start_python(const Request& request);

// Calls gateway._java.guest.connect(library). Throws runtime_error.
void connect_bridge(const std::string& library);

}  // namespace gateway::embed
