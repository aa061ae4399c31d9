// JPype can only create a JVM. It is pointed at this library as if that were libjvm, and so it
// "creates" the one that is running.
#pragma once

#include <jni.h>

#include <string>

namespace gateway::embed {

// Has this library's JNI_CreateJavaVM give out that JVM, and returns the path to give JPype. Call
// it before JPype starts.
std::string pose_as_libjvm(JavaVM* vm);

}  // namespace gateway::embed
