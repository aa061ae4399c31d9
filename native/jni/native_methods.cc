// Implements the methods of Native.java. Each class loader has its own copy of this library.
#include <fcntl.h>
#include <jni.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "callback.h"
#include "core/serving/references.h"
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

RefId as_id(jlong ref) { return static_cast<RefId>(ref); }

bool is_interrupted(JNIEnv* env, jclass native) {
  jmethodID ask = env->GetStaticMethodID(native, "isInterrupted", "()Z");
  const bool answer = ask != nullptr && env->CallStaticBooleanMethod(native, ask) != JNI_FALSE;
  return env->ExceptionCheck() || answer;  // the call then ends with that exception
}

std::optional<std::string> read_key(JNIEnv* env, jbyteArray key) {
  return key ? std::optional(read_bytes(env, key)) : std::nullopt;
}

jobjectArray deliver(JNIEnv* env, std::vector<Output> outputs, jobjectArray into) {
  if (env->ExceptionCheck()) throw JavaException{};
  return write_outputs(env, std::move(outputs), into, object_class);
}

// Returns null for null. Layout.java reads the rest.
jobjectArray describe(JNIEnv* env, const std::shared_ptr<const Layout>& layout) {
  if (!layout) return nullptr;
  const auto code = [](DType dtype) { return static_cast<jlong>(info(dtype).storage); };
  std::vector<jlong> words{static_cast<jlong>(layout->version), layout->number.value_or(-1),
                           layout->writes_state};
  for (const Port& port : layout->outputs) {
    words.push_back(port.kind == Kind::kDense ? code(port.dtype()) : 0);
  }
  for (const DType dtype : layout->argument_types) words.push_back(code(dtype));
  const auto size = static_cast<jsize>(2 + layout->outputs.size());
  jobjectArray items = not_null(env->NewObjectArray(size, object_class, nullptr));
  jsize next = 0;
  const auto add = [&](jobject item) {
    env->SetObjectArrayElement(items, next++, Local<jobject>(env, item));
    if (env->ExceptionCheck()) throw JavaException{};
  };
  add(write_longs(env, words));
  add(write_bytes(env, layout->key));
  for (const Port& port : layout->outputs) add(write_bytes(env, port.name));
  return items;
}

jobject connect_python(JNIEnv* env, jclass native, jbyteArray embed, jbyteArray libpython,
                       jbyteArray executable, jobjectArray path, jbyteArray jpype_jar) {
  return guarded(env, native, [&] {
    return connect_host(env, read_bytes(env, embed), read_bytes(env, libpython),
                        {read_bytes(env, executable), read_byte_arrays(env, path),
                         read_bytes(env, jpype_jar), end_work});
  });
}

void require_signature(JNIEnv* env, jclass native, jlong ref, jbyteArray key) {
  guarded(env, native, [&] {
    Lease(as_id(ref), [=] { return is_interrupted(env, native); })->signature(read_key(env, key));
  });
}

jint select_names(JNIEnv* env, jclass native, jlong ref, jboolean is_by_graph_names, jbyteArray key,
                  jobjectArray inputs, jobjectArray fetches, jobjectArray targets) {
  return guarded(env, native, [&] {
    return static_cast<jint>(select(as_id(ref), {is_by_graph_names != JNI_FALSE,
                                                 read_key(env, key),
                                                 read_byte_arrays(env, inputs),
                                                 {},
                                                 read_byte_arrays(env, fetches),
                                                 read_byte_arrays(env, targets)}));
  });
}

jobjectArray layout(JNIEnv* env, jclass native, jlong ref, jint selector, jboolean waits) {
  return guarded(env, native, [&] {
    return describe(env,
                    layout_of(as_id(ref), static_cast<SelectorId>(selector), waits != JNI_FALSE,
                              [=] { return is_interrupted(env, native); }));
  });
}

jobject make_call(JNIEnv* env, jclass native, jlong ref, jint selector, jlong known_version,
                  jlongArray header, jint length, jobjectArray data, jobjectArray into,
                  jlong timeout_ms, jbyteArray options, jint manner, jobjectArray trace) {
  return guarded(env, native, [&]() -> jobject {
    const auto arguments = read_arguments(env, header, length, data);
    const CallOptions how{timeout_ms,
                          static_cast<Manner>(manner),
                          [=] { return is_interrupted(env, native); },
                          options ? read_bytes(env, options) : "",
                          static_cast<uint64_t>(known_version),
                          trace ? std::make_shared<Trace>() : nullptr};
    Reply reply = call(as_id(ref), static_cast<SelectorId>(selector), arguments, how);
    if (how.trace && !env->ExceptionCheck()) {
      env->SetObjectArrayElement(trace, 0, write_longs(env, how.trace->spans));
      if (env->ExceptionCheck()) throw JavaException{};
      env->SetObjectArrayElement(trace, 1, write_bytes(env, how.trace->metadata));
    }
    if (!reply.job && !reply.layout) return deliver(env, std::move(reply.outputs), into);
    if (env->ExceptionCheck()) throw JavaException{};
    if (!reply.job) {  // Java must read the layout first, since `into` is for another version
      reply.job = std::make_shared<Job>(Terms{});
      reply.job->assign({}, nullptr, reply.layout);
      reply.job->end({std::move(reply.outputs)});
    }
    jlongArray ticket = not_null(env->NewLongArray(1));  // first, so that no ticket is lost
    const auto number = static_cast<jlong>(tickets().issue(std::move(reply.job)));
    env->SetLongArrayRegion(ticket, 0, 1, &number);
    return ticket;
  });
}

jobjectArray layout_of_ticket(JNIEnv* env, jclass native, jlong ticket) {
  return guarded(env, native, [&] {
    const auto job = tickets().find(as_id(ticket));
    return describe(env, job ? job->layout() : nullptr);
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

jlongArray metrics(JNIEnv* env, jclass native, jlong ref, jbyteArray key) {
  return guarded(env, native,
                 [&] { return write_longs(env, read_meter(as_id(ref), read_bytes(env, key))); });
}

jint serial(JNIEnv* env, jclass native, jlong ref) {
  return guarded(env, native, [&] {
    const auto versions = versions_of(as_id(ref));
    return static_cast<jint>(versions ? versions->serial() : 0);
  });
}

jbyteArray report(JNIEnv* env, jclass native, jlong ref, jboolean wants_status) {
  return guarded(env, native, [&] {
    const Versions::Report found = versions_of(as_id(ref))->report();
    return write_bytes(env, wants_status ? found.status : found.version);
  });
}

jbyteArray read_lost_tuning(JNIEnv* env, jclass native, jlong ref) {
  return guarded(env, native, [&] { return write_bytes(env, lost_tuning(as_id(ref))); });
}

jlong callback_address(JNIEnv* env, jclass native) {
  return guarded(env, native, [&] { return reinterpret_cast<jlong>(java_callback(env, native)); });
}

void reserve_output(JNIEnv* env, jclass native, jobject output) {
  guarded(env, native, [&] {
    jfieldID number = not_null(env->GetFieldID(env->GetObjectClass(output), "fd", "I"));
    const int moved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0) throw Error(Code::kResourceExhausted, std::strerror(errno));
    env->SetIntField(output, number, moved);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (const int pipe : {STDIN_FILENO, moved}) fcntl(pipe, F_SETPIPE_SZ, 1 << 20);  // or not
  });
}

void close_ref(JNIEnv* env, jclass native, jlong ref) {
  guarded(env, native, [&] { close(as_id(ref)); });
}

void release_ref(JNIEnv* env, jclass native, jlong ref) {
  guarded(env, native, [&] { release(as_id(ref)); });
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
      method("requireSignature", "(J[B)V", require_signature),
      method("select", "(JZ[B[[B[[B[[B)I", select_names),
      method("layout", "(JIZ)[Ljava/lang/Object;", layout),
      method(
          "call",
          "(JIJ[JI[Ljava/lang/Object;[Ljava/lang/Object;J[BI[Ljava/lang/Object;)Ljava/lang/Object;",
          make_call),
      method("layoutOfTicket", "(J)[Ljava/lang/Object;", layout_of_ticket),
      method("announce", "(J)V", announce),
      method("nextEnded", "()J", next_ended),
      method("cancel", "(J)V", cancel),
      method("collect", "(J[Ljava/lang/Object;)[Ljava/lang/Object;", collect),
      method("metrics", "(J[B)[J", metrics),
      method("serial", "(J)I", serial),
      method("report", "(JZ)[B", report),
      method("lostTuning", "(J)[B", read_lost_tuning),
      method("callbackAddress", "()J", callback_address),
      method("reserveOutput", "(Ljava/io/FileDescriptor;)V", reserve_output),
      method("close", "(J)V", close_ref),
      method("release", "(J)V", release_ref),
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
