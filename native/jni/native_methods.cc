// Implements the methods of Native.java. Each class loader has its own copy of this library.
#include <jni.h>

#include <cstring>

#include "core/serving/holds.h"
#include "core/serving/versions.h"
#include "core/tf/runtime.h"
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

std::optional<std::string> read_key(JNIEnv* env, jbyteArray key) {
  return key ? std::optional(read_bytes(env, key)) : std::nullopt;
}

CallOptions options_of(JNIEnv* env, jclass native, jlong timeout_ms, jlong waited_ns,
                       jbyteArray options, jint manner) {
  return {timeout_ms, static_cast<Manner>(manner), [=] { return is_interrupted(env, native); },
          options ? read_bytes(env, options) : "", std::chrono::nanoseconds(waited_ns)};
}

jobjectArray deliver(JNIEnv* env, std::vector<Output> outputs, jobjectArray into) {
  if (env->ExceptionCheck()) throw JavaException{};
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

jobject connect_python(JNIEnv* env, jclass native, jbyteArray embed, jbyteArray libpython,
                       jbyteArray executable, jobjectArray path, jbyteArray jpype_jar) {
  return guarded(env, native, [&] {
    return connect_host(env, read_bytes(env, embed), read_bytes(env, libpython),
                        {read_bytes(env, executable), read_byte_arrays(env, path),
                         read_bytes(env, jpype_jar), end_work});
  });
}

jlongArray signature(JNIEnv* env, jclass native, jlong hold, jlong version, jbyteArray key) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model, model->signature(read_key(env, key)));
  });
}

jlongArray respell(JNIEnv* env, jclass native, jlong hold, jlong version, jint signature,
                   jobjectArray names) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model,
                    model->respell(static_cast<RouteId>(signature), read_byte_arrays(env, names)));
  });
}

jlongArray by_names(JNIEnv* env, jclass native, jlong hold, jlong version, jobjectArray feeds,
                    jobjectArray fetches, jobjectArray targets) {
  return guarded(env, native, [&] {
    const Lease model(as_id(hold), as_id(version));
    return describe(env, model,
                    model->by_names(read_byte_arrays(env, feeds), read_byte_arrays(env, fetches),
                                    read_byte_arrays(env, targets)));
  });
}

jobject call(JNIEnv* env, jclass native, jlong hold, jlong version, jint route, jlongArray header,
             jint length, jobjectArray data, jobjectArray into, jlong timeout_ms, jlong waited_ns,
             jbyteArray options, jint manner, jobjectArray trace) {
  return guarded(env, native, [&]() -> jobject {
    const auto arguments = read_arguments(env, header, length, data);
    CallOptions how = options_of(env, native, timeout_ms, waited_ns, options, manner);
    if (trace != nullptr) how.trace = std::make_shared<Trace>();
    Reply reply =
        Lease(as_id(hold), as_id(version)).call(static_cast<RouteId>(route), arguments, how);
    if (how.trace && !env->ExceptionCheck()) {
      env->SetObjectArrayElement(trace, 0, write_longs(env, how.trace->spans));
      if (env->ExceptionCheck()) throw JavaException{};
      env->SetObjectArrayElement(trace, 1, write_bytes(env, how.trace->metadata));
    }
    if (!reply.job) return deliver(env, std::move(reply.outputs), into);
    jlongArray ticket = not_null(env->NewLongArray(1));  // first, so that no ticket is lost
    const auto number = static_cast<jlong>(tickets().issue(std::move(reply.job)));
    env->SetLongArrayRegion(ticket, 0, 1, &number);
    return ticket;
  });
}

jlong sit_out_gap(JNIEnv* env, jclass native, jlong hold, jbyteArray key, jlong timeout_ms,
                  jlong waited_ns, jbyteArray options, jint manner) {
  return guarded(env, native, [&] {
    auto job = versions_of(as_id(hold))
                   ->sit_out_gap(read_key(env, key),
                                 options_of(env, native, timeout_ms, waited_ns, options, manner));
    return static_cast<jlong>(job ? tickets().issue(std::move(job)) : 0);
  });
}

void announce(JNIEnv* env, jclass native, jlong ticket) {
  guarded(env, native, [&] { tickets().announce(as_id(ticket)); });
}

jlong next_ended(JNIEnv* env, jclass native) {
  return guarded(env, native,
                 [&] { return static_cast<jlong>(tickets().next_ended(std::chrono::hours(1))); });
}

void cancel(JNIEnv* env, jclass native, jlong ticket) {
  guarded(env, native, [&] { tickets().cancel(as_id(ticket)); });
}

jobjectArray collect(JNIEnv* env, jclass native, jlong ticket, jobjectArray into) {
  return guarded(env, native,
                 [&] { return deliver(env, tickets().redeem(as_id(ticket))->wait(), into); });
}

jlongArray metrics(JNIEnv* env, jclass native, jlong hold, jbyteArray key) {
  return guarded(env, native,
                 [&] { return write_longs(env, read_meter(as_id(hold), read_bytes(env, key))); });
}

jbyteArray newer_version(JNIEnv* env, jclass native, jlong hold, jlong known) {
  return guarded(env, native, [&] {
    const Versions::Version current = versions_of(as_id(hold))->current();
    return current.hold == as_id(known) ? nullptr : write_bytes(env, current.description);
  });
}

jbyteArray status(JNIEnv* env, jclass native, jlong hold) {
  return guarded(env, native, [&] {
    const auto versions = versions_of(as_id(hold));
    return write_bytes(env, versions ? versions->bulletin.status() : "");
  });
}

jlong count_events(JNIEnv* env, jclass native, jlong hold) {
  return guarded(env, native,
                 [&] { return static_cast<jlong>(versions_of(as_id(hold))->bulletin.posted()); });
}

jbyteArray event(JNIEnv* env, jclass native, jlong hold, jlong number) {
  return guarded(env, native, [&] {
    return write_bytes(env,
                       versions_of(as_id(hold))->bulletin.event(static_cast<uint64_t>(number)));
  });
}

void close_hold(JNIEnv* env, jclass native, jlong hold) {
  guarded(env, native, [&] { close(as_id(hold)); });
}

void release_hold(JNIEnv* env, jclass native, jlong hold) {
  guarded(env, native, [&] { release(as_id(hold)); });
}

jlongArray read_stats(JNIEnv* env, jclass native) {
  return guarded(env, native, [&] {
    const Stats now = stats();
    return write_longs(env, {now.models, now.handles, now.bytes});
  });
}

template <class Function>
JNINativeMethod method(const char* name, const char* type, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(type), reinterpret_cast<void*>(function)};
}

// Finds Native, which shading may have moved to another package. Binding.java gives its name to the
// thread that loads this library, since JNI_OnLoad takes no argument.
jclass native_class(JNIEnv* env) {
  jclass threads = not_null(env->FindClass("java/lang/Thread"));
  jmethodID current =
      not_null(env->GetStaticMethodID(threads, "currentThread", "()Ljava/lang/Thread;"));
  jmethodID get_name = not_null(env->GetMethodID(threads, "getName", "()Ljava/lang/String;"));
  jobject thread = env->CallStaticObjectMethod(threads, current);
  if (env->ExceptionCheck()) throw JavaException{};
  auto name = static_cast<jstring>(env->CallObjectMethod(thread, get_name));
  if (env->ExceptionCheck()) throw JavaException{};
  const char* text = not_null(env->GetStringUTFChars(name, nullptr));
  jclass found = env->FindClass(text);
  env->ReleaseStringUTFChars(name, text);
  return not_null(found);
}

jint register_methods(JNIEnv* env) {
  const JNINativeMethod methods[] = {
      method("connect", "([B[B[B[[B[B)Ljava/lang/Object;", connect_python),
      method("signature", "(JJ[B)[J", signature),
      method("respell", "(JJI[[B)[J", respell),
      method("byNames", "(JJ[[B[[B[[B)[J", by_names),
      method("call",
             "(JJI[JI[Ljava/lang/Object;[Ljava/lang/Object;JJ[BI[Ljava/lang/Object;)Ljava/lang/"
             "Object;",
             call),
      method("sitOutGap", "(J[BJJ[BI)J", sit_out_gap),
      method("announce", "(J)V", announce),
      method("nextEnded", "()J", next_ended),
      method("cancel", "(J)V", cancel),
      method("collect", "(J[Ljava/lang/Object;)[Ljava/lang/Object;", collect),
      method("metrics", "(J[B)[J", metrics),
      method("newerVersion", "(JJ)[B", newer_version),
      method("status", "(J)[B", status),
      method("countEvents", "(J)J", count_events),
      method("event", "(JJ)[B", event),
      method("close", "(J)V", close_hold),
      method("release", "(J)V", release_hold),
      method("stats", "()[J", read_stats),
  };
  return env->RegisterNatives(native_class(env), methods, std::size(methods));
}

}  // namespace

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void*) {
  void* found = nullptr;
  if (vm->GetEnv(&found, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  auto* env = static_cast<JNIEnv*>(found);
  try {
    if (register_methods(env) != JNI_OK) return JNI_ERR;
  } catch (const JavaException&) {
    return JNI_ERR;
  }
  object_class = static_cast<jclass>(env->NewGlobalRef(env->FindClass("java/lang/Object")));
  return JNI_VERSION_10;
}

}  // namespace gateway::jni
