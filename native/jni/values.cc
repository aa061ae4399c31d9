#include "values.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "destinations.h"
#include "java.h"

namespace gateway::jni {
namespace {

// Has JNI's functions for one type of array. Arrays are copied by region, since pinning one would
// hold up the application's garbage collector.
template <class T, class JArray>
struct Access {
  using Element = T;
  using Array = JArray;
  JArray (JNIEnv::*create)(jsize);
  void (JNIEnv::*get)(JArray, jsize, jsize, T*);
  void (JNIEnv::*set)(JArray, jsize, jsize, const T*);
};

// Visits the kind of primitive array that holds `dtype`. A complex number is two of its elements.
template <class Visitor>
auto with_access(DType dtype, Visitor visit) {
#define GATEWAY_ACCESS(type, Name)                                                            \
  visit(Access<type, type##Array>{&JNIEnv::New##Name##Array, &JNIEnv::Get##Name##ArrayRegion, \
                                  &JNIEnv::Set##Name##ArrayRegion})
  const DTypeInfo type = info(dtype);
  if (dtype == DType::kFloat32 || dtype == DType::kComplex64) return GATEWAY_ACCESS(jfloat, Float);
  if (dtype == DType::kFloat64 || dtype == DType::kComplex128)
    return GATEWAY_ACCESS(jdouble, Double);
  if (dtype == DType::kBool) return GATEWAY_ACCESS(jboolean, Boolean);
  if (type.size == 1) return GATEWAY_ACCESS(jbyte, Byte);
  if (type.size == 2) return GATEWAY_ACCESS(jshort, Short);
  if (type.size == 4) return GATEWAY_ACCESS(jint, Int);
  return GATEWAY_ACCESS(jlong, Long);
#undef GATEWAY_ACCESS
}

// Reads numbers from a primitive array.
class Numbers : public Elements {
 public:
  Numbers(JNIEnv* env, jobjectArray data, jsize index, DType dtype)
      : env_(env), data_(data), index_(index), dtype_(dtype) {}

  void read(size_t first, size_t count, void* out) const override {
    with_access(dtype_, [&]<class A>(A access) {
      const size_t width = info(dtype_).size / sizeof(typename A::Element);
      (env_->*access.get)(element<typename A::Array>(env_, data_, index_),
                          static_cast<jsize>(first * width), static_cast<jsize>(count * width),
                          static_cast<typename A::Element*>(out));
    });
    if (env_->ExceptionCheck()) throw JavaException{};
  }

 private:
  JNIEnv* env_;
  jobjectArray data_;
  jsize index_;
  DType dtype_;
};

// Reads numbers from a direct buffer. The caller's reference keeps it where it is.
class Direct : public Elements {
 public:
  Direct(JNIEnv* env, jobjectArray data, jsize index, DType dtype)
      : address_(
            static_cast<char*>(env->GetDirectBufferAddress(element<jobject>(env, data, index)))),
        size_(info(dtype).size) {}

  void read(size_t first, size_t count, void* out) const override {
    std::memcpy(out, address_ + first * size_, count * size_);
  }
  void* address() const override { return address_; }

 private:
  char* address_;
  size_t size_;
};

// Reads strings from an array of their bytes and an array of their offsets.
class Texts : public Elements {
 public:
  Texts(JNIEnv* env, jobjectArray data, jsize index)
      : bytes_(env, data, index, DType::kInt8), offsets_(env, data, index + 1, DType::kInt32) {}

  void read(size_t first, size_t count, void* out) const override {
    std::vector<jint> offsets(count + 1);
    offsets_.read(first, count + 1, offsets.data());
    chunk_.resize(static_cast<size_t>(offsets[count] - offsets[0]));
    bytes_.read(static_cast<size_t>(offsets[0]), chunk_.size(), chunk_.data());
    for (size_t i = 0; i < count; ++i) {
      static_cast<std::string_view*>(out)[i] = {chunk_.data() + (offsets[i] - offsets[0]),
                                                static_cast<size_t>(offsets[i + 1] - offsets[i])};
    }
  }

 private:
  Numbers bytes_;
  Numbers offsets_;
  mutable std::string chunk_;
};

jsize java_size(size_t size) {
  if (size < INT_MAX - 8) return static_cast<jsize>(size);
  throw Error(Code::kResourceExhausted,
              "An output is larger than a Java array can be. Call with a smaller batch.");
}

// Fills the Object[] that a call returns, one array after another.
class Writer {
 public:
  Writer(JNIEnv* env, jobjectArray data) : env_(env), data_(data) {}

  void numbers(DType dtype, const void* values, size_t count) {
    with_access(dtype, [&]<class A>(A access) {
      const jsize size = java_size(count * info(dtype).size / sizeof(typename A::Element));
      const Local<typename A::Array> array(env_, not_null((env_->*access.create)(size)));
      (env_->*access.set)(array, 0, size, static_cast<const typename A::Element*>(values));
      env_->SetObjectArrayElement(data_, next_++, array);
    });
  }

  // Returns false, having written nothing, if it does not fit.
  bool into(jobject place, const Tensor& tensor) {
    const size_t bytes = tensor.count() * info(tensor.dtype()).size;
    if (const jlong capacity = env_->GetDirectBufferCapacity(place); capacity >= 0) {
      if (bytes > static_cast<size_t>(capacity)) return false;
      // The output may lie in this very buffer, if that is an input too.
      if (bytes > 0) std::memmove(env_->GetDirectBufferAddress(place), tensor.data(), bytes);
    } else if (!with_access(tensor.dtype(), [&]<class A>(A access) {
                 const auto array = static_cast<typename A::Array>(place);
                 const jsize size = env_->GetArrayLength(array);
                 if (bytes != static_cast<size_t>(size) * sizeof(typename A::Element)) return false;
                 (env_->*access.set)(array, 0, size,
                                     static_cast<const typename A::Element*>(tensor.data()));
                 return true;
               })) {
      return false;
    }
    env_->SetObjectArrayElement(data_, next_++, place);
    return true;
  }

  void texts(const Tensor& tensor) {
    const Strings strings(tensor);
    const size_t count = tensor.count();
    std::vector<jint> offsets(count + 1);
    for (size_t i = 0; i < count; ++i) {
      offsets[i + 1] = java_size(static_cast<size_t>(offsets[i]) + strings[i].size());
    }
    const Local<jbyteArray> bytes(env_, not_null(env_->NewByteArray(offsets[count])));
    const auto put = [&](size_t end, std::string_view text) {
      const auto size = static_cast<jsize>(text.size());
      env_->SetByteArrayRegion(bytes, offsets[end] - size, size,
                               reinterpret_cast<const jbyte*>(text.data()));
    };
    // Short strings are gathered, since a JNI call costs more than copying one twice.
    constexpr size_t kGather = 1 << 16;
    std::string gathered;
    for (size_t i = 0; i < count; ++i) {
      const std::string_view text = strings[i];
      if (gathered.size() + text.size() <= kGather) {
        gathered += text;
        continue;
      }
      put(i, gathered);
      put(i + 1, text);
      gathered.clear();
    }
    put(count, gathered);
    env_->SetObjectArrayElement(data_, next_++, bytes);
    numbers(DType::kInt32, offsets.data(), offsets.size());
  }

 private:
  JNIEnv* env_;
  jobjectArray data_;
  jsize next_ = 0;
};

}  // namespace

std::vector<Argument> read_arguments(JNIEnv* env, jlongArray header, jint length,
                                     jobjectArray data) {
  std::vector<jlong> words(static_cast<size_t>(length));
  env->GetLongArrayRegion(header, 0, length, words.data());
  std::vector<Argument> arguments;
  jsize next = 0;
  for (auto word = words.begin(); word != words.end();) {
    Argument& argument = arguments.emplace_back();
    argument.form = static_cast<Form>(*word++);
    argument.parts.resize(static_cast<size_t>(*word++));
    for (Array& part : argument.parts) {
      const bool direct = *word < 0;
      part.dtype = static_cast<DType>(std::abs(*word++));
      const jlong rank = *word++;
      part.shape.assign(word, word + rank);
      word += rank;
      if (part.dtype == DType::kString) {
        part.elements = std::make_unique<Texts>(env, data, next);
        next += 2;
      } else if (direct) {
        part.elements = std::make_unique<Direct>(env, data, next++, part.dtype);
      } else if (part.dtype != DType::kUnknown) {
        part.elements = std::make_unique<Numbers>(env, data, next++, part.dtype);
      }
    }
    if (argument.form == Form::kInvalid) {
      argument.flaw_at = static_cast<size_t>(*word++);
      argument.flaw = read_bytes(env, element<jbyteArray>(env, data, next++));
    }
  }
  return arguments;
}

jobjectArray write_outputs(JNIEnv* env, std::vector<Output> outputs, jobjectArray into,
                           jclass object_class) {
  const std::vector<bool> usable = into ? separate(env, outputs, into) : std::vector<bool>();
  std::vector<jlong> header;
  header.reserve(8 * outputs.size());
  jsize arrays = 1;
  for (const Output& output : outputs) {
    header.insert(header.end(), {static_cast<jlong>(output.kind), std::ssize(output.parts)});
    for (const Tensor& tensor : output.parts) {
      const int rank = tensor.rank();
      header.insert(header.end(), {static_cast<jlong>(info(tensor.dtype()).storage), rank});
      for (int axis = 0; axis < rank; ++axis) header.push_back(tensor.dim(axis));
      arrays += tensor.dtype() == DType::kString ? 2 : 1;
    }
  }
  jobjectArray data = not_null(env->NewObjectArray(arrays, object_class, nullptr));
  Writer writer(env, data);
  writer.numbers(DType::kInt64, header.data(), header.size());
  jsize index = 0;
  for (const Output& output : outputs) {
    if (into != nullptr) {
      const bool wanted = usable[static_cast<size_t>(index)];
      const auto place = element<jobject>(env, into, index++);
      if (wanted && writer.into(place, output.parts[0])) continue;
    }
    for (const Tensor& tensor : output.parts) {
      if (tensor.dtype() == DType::kString) {
        writer.texts(tensor);
      } else {
        writer.numbers(tensor.dtype(), tensor.data(), tensor.count());
      }
    }
  }
  return data;
}

}  // namespace gateway::jni
