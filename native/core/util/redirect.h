// Changes where a loaded library's calls to one of its own exported functions go.
#pragma once

namespace gateway {

// Points the library's PLT entry for `function` at `replacement`, for the life of the process.
// `library` comes from dlopen. Nothing happens if it has no such entry.
void redirect_calls(void* library, const void* function, void* replacement);

}  // namespace gateway
