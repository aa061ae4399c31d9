// Declares the entry point of libgateway_embed.so, which starts CPython inside a JVM and attaches
// JPype. There is one copy of it in a process, however many class loaders use it.
#pragma once

#include <jni.h>

#include <string>
#include <vector>

namespace gateway::embed {

// Says which Python to start.
struct Request {
  std::string executable;         // the environment's python
  std::vector<std::string> path;  // its sys.path
  std::string jpype_jar;
  void (*at_death)();  // it is called when the JVM has run its last code, if that is the host
};

// Returns a global reference to the host, a java.util.function.Function that lives as long as the
// process, or null with `error` set. libpython must be in the global scope already.
using Connect = jobject(JavaVM* vm, const Request& request, std::string& error);
constexpr const char* kConnectSymbol = "gateway_embed_connect";

}  // namespace gateway::embed
