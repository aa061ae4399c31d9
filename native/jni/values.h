// Carries values between Java and the core. Packet.java describes the layout.
#pragma once

#include <jni.h>

#include <vector>

#include "core/serving/model.h"

namespace gateway::jni {

// Reads a call's arguments. The result borrows `data`, and is valid for this native call only.
std::vector<Argument> read_arguments(JNIEnv* env, jlongArray header, jint length,
                                     jobjectArray data);

// Copies the outputs into Java arrays. `into` is null, or has for each output null, a direct
// buffer, or an array of its type. One that the output does not fit, or that overlaps an earlier
// one, is left alone, and the result has a new array in its place.
jobjectArray write_outputs(JNIEnv* env, std::vector<Output> outputs, jobjectArray into,
                           jclass object_class);

}  // namespace gateway::jni
