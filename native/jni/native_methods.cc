// Implements the methods of Native.java. Each class loader has its own copy of this library.
#include <jni.h>

#include <cstring>

#include "core/serving/holds.h"
#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "core/util/warnings.h"
#include "host.h"
#include "java.h"
#include "tickets.h"
#include "values.h"

namespace gateway::jni {
namespace {

jclass object_class = nullptr;  // the only global reference: one of ours would pin its loader

void throw_error(JNIEnv* env, jclass native, const Error& error) {
  if (env->ExceptionCheck()) return;
  const auto size = static_cast<jsize>(std::strlen(error.what()));
  jbyteArray message = env->NewByteArray(size);
  if (message == nullptr) return;
  env->SetByteArrayRegion(message, 0, size, reinterpret_cast<const jbyte*>(error.what()));
  jmethodID fail = env->GetStaticMethodID(native, "fail", "(I[B)V");
  if (fail != nullptr)
    env->CallStaticVoidMethod(native, fail, static_cast<jint>(error.code()), message);
}

template <class Body>
auto guarded(JNIEnv* env, jclass native, Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const JavaException&) {
  } catch (const std::exception&) {
    throw_error(env, native, current_error());
  }
  return decltype(body())();
}

HoldId as_id(jlong hold) { return static_cast<HoldId>(hold); }

bool is_interrupted(JNIEnv* env, jclass native) {
  jmethodID ask = env->GetStaticMethodID(native, "isInterrupted", "()Z");
  const bool answer = ask != nullptr && env->CallStaticBooleanMethod(native, ask) != JNI_FALSE;
  return env->ExceptionCheck() || answer;  // the call then ends with that exception
}

jobjectArray deliver(JNIEnv* env, jclass native, std::vector<Output> outputs, jobjectArray into) {
  if (env->ExceptionCheck()) throw JavaException{};
  while (const auto warning = take_warning()) {
    const Local<jbyteArray> message(env, write_bytes(env, *warning));
    env->CallStaticVoidMethod(native, not_null(env->GetStaticMethodID(native, "warn", "([B)V")),
                              static_cast<jbyteArray>(message));
    if (env->ExceptionCheck()) throw JavaException{};
  }
  return write_outputs(env, std::move(outputs), into, object_class);
}

// Returns the route's id, its number of inputs, and then the dtype of each input and of each
// output.
jlongArray describe(JNIEnv* env, const Lease& model, RouteId id) {
  const Route& route = model->route(id);
  std::vector<jlong> words{id, std::ssize(route.inputs)};
  for (const auto* side : {&route.inputs, &route.outputs}) {
    for (const Port& port : *side) words.push_back(static_cast<jlong>(info(port.dtype()).storage));
  }
  return write_longs(env, words);
}

}  // namespace

extern "C" {

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void*) {
  void* found = nullptr;
  if (vm->GetEnv(&found, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  auto* env = static_cast<JNIEnv*>(found);
  object_class = static_cast<jclass>(env->NewGlobalRef(env->FindClass("java/lang/Object")));
  return JNI_VERSION_10;
}

JNIEXPORT jobject Java_savedmodel_gateway_internal_jni_Native_connect(
    JNIEnv* env, jclass native, jbyteArray embed, jbyteArray libpython, jbyteArray executable,
    jobjectArray path, jbyteArray jpype_jar) {
  return guarded(env, native, [&] {
    return connect_host(env, read_bytes(env, embed), read_bytes(env, libpython),
                        {read_bytes(env, executable), read_byte_arrays(env, path),
                         read_bytes(env, jpype_jar), end_work});
  });
}

JNIEXPORT jlongArray Java_savedmodel_gateway_internal_jni_Native_signature(
    JNIEnv* env, jclass native, jlong hold, jlong version, jbyteArray key) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model,
                    model->signature(key ? std::optional(read_bytes(env, key)) : std::nullopt));
  });
}

JNIEXPORT jlongArray Java_savedmodel_gateway_internal_jni_Native_respell(JNIEnv* env, jclass native,
                                                                         jlong hold, jlong version,
                                                                         jint signature,
                                                                         jobjectArray names) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model,
                    model->respell(static_cast<RouteId>(signature), read_byte_arrays(env, names)));
  });
}

JNIEXPORT jlongArray Java_savedmodel_gateway_internal_jni_Native_byNames(JNIEnv* env, jclass native,
                                                                         jlong hold, jlong version,
                                                                         jobjectArray feeds,
                                                                         jobjectArray fetches,
                                                                         jobjectArray targets) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model,
                    model->by_names(read_byte_arrays(env, feeds), read_byte_arrays(env, fetches),
                                    read_byte_arrays(env, targets)));
  });
}

JNIEXPORT jobject Java_savedmodel_gateway_internal_jni_Native_call(
    JNIEnv* env, jclass native, jlong hold, jlong version, jint route, jlongArray header,
    jint length, jobjectArray data, jobjectArray into, jlong timeout_ms, jbyteArray options,
    jint manner) {
  return guarded(env, native, [&]() -> jobject {
    const auto arguments = read_arguments(env, header, length, data);
    const CallOptions how{timeout_ms, static_cast<Manner>(manner),
                          [=] { return is_interrupted(env, native); },
                          options ? read_bytes(env, options) : ""};
    Reply reply =
        Lease(as_id(hold), as_id(version)).call(static_cast<RouteId>(route), arguments, how);
    if (!reply.job) return deliver(env, native, std::move(reply.outputs), into);
    jlongArray ticket = not_null(env->NewLongArray(1));  // first, so that no ticket is lost
    const auto number = static_cast<jlong>(tickets().issue(std::move(reply.job)));
    env->SetLongArrayRegion(ticket, 0, 1, &number);
    return ticket;
  });
}

JNIEXPORT void Java_savedmodel_gateway_internal_jni_Native_announce(JNIEnv* env, jclass native,
                                                                    jlong ticket) {
  guarded(env, native, [&] { tickets().announce(as_id(ticket)); });
}

JNIEXPORT jlong Java_savedmodel_gateway_internal_jni_Native_nextEnded(JNIEnv* env, jclass native) {
  return guarded(env, native,
                 [&] { return static_cast<jlong>(tickets().next_ended(std::chrono::hours(1))); });
}

JNIEXPORT void Java_savedmodel_gateway_internal_jni_Native_cancel(JNIEnv* env, jclass native,
                                                                  jlong ticket) {
  guarded(env, native, [&] { tickets().cancel(as_id(ticket)); });
}

JNIEXPORT jobjectArray Java_savedmodel_gateway_internal_jni_Native_collect(JNIEnv* env,
                                                                           jclass native,
                                                                           jlong ticket,
                                                                           jobjectArray into) {
  return guarded(env, native, [&] {
    return deliver(env, native, tickets().redeem(as_id(ticket))->wait(), into);
  });
}

JNIEXPORT jlongArray Java_savedmodel_gateway_internal_jni_Native_metrics(JNIEnv* env, jclass native,
                                                                         jlong hold, jlong version,
                                                                         jint signature) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return write_longs(env, model->meter(static_cast<RouteId>(signature)).read());
  });
}

JNIEXPORT jbyteArray Java_savedmodel_gateway_internal_jni_Native_newerVersion(JNIEnv* env,
                                                                              jclass native,
                                                                              jlong hold,
                                                                              jlong known) {
  return guarded(env, native, [&] {
    const Versions::Version current = versions_of(as_id(hold))->current();
    return current.hold == as_id(known) ? nullptr : write_bytes(env, current.description);
  });
}

JNIEXPORT void Java_savedmodel_gateway_internal_jni_Native_close(JNIEnv* env, jclass native,
                                                                 jlong hold) {
  guarded(env, native, [&] { close(as_id(hold)); });
}

JNIEXPORT void Java_savedmodel_gateway_internal_jni_Native_release(JNIEnv* env, jclass native,
                                                                   jlong hold) {
  guarded(env, native, [&] { release(as_id(hold)); });
}

JNIEXPORT jlongArray Java_savedmodel_gateway_internal_jni_Native_stats(JNIEnv* env, jclass native) {
  return guarded(env, native, [&] {
    const Stats now = stats();
    return write_longs(env, {now.models, now.handles, now.bytes});
  });
}
}

}  // namespace gateway::jni
