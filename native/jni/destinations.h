// Keeps the writing of one output into a caller's buffer from spoiling another output.
#pragma once

#include <jni.h>

#include <vector>

#include "core/serving/model.h"

namespace gateway::jni {

// Returns for each output whether it has a place in `into` that overlaps no earlier output's.
//
// An output may be an input that was read in place, and so lie in a buffer that another output is
// about to be written to. Such a tensor is replaced by a copy.
std::vector<bool> separate(JNIEnv* env, std::vector<Output>& outputs, jobjectArray into);

}  // namespace gateway::jni
