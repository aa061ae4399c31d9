#include "core/session/session.h"

#include <charconv>

#include "core/session/run_options.h"
#include "core/tf/buffers.h"
#include "core/tf/float_mode.h"
#include "core/tf/runtime.h"
#include "core/util/heap.h"

namespace gateway {

namespace {

Scoped<TF_Session> load_directory(const Plan& plan, TF_SessionOptions* options, TF_Graph* graph) {
  std::vector<const char*> tags;
  for (const std::string& tag : plan.tags) tags.push_back(tag.c_str());
  const TF_Buffer run_options = as_buffer(plan.load_options);
  Status status;
  // Asking for the MetaGraphDef would cost another copy of the graph.
  auto session = own(tf.LoadSessionFromSavedModel(options, &run_options, plan.directory.c_str(),
                                                  tags.data(), static_cast<int>(tags.size()), graph,
                                                  nullptr, status.get()));
  status.check();
  return session;
}

Scoped<TF_Session> import_graph(const Plan& plan, TF_SessionOptions* options, TF_Graph* graph) {
  const TF_Buffer serialized = as_buffer(plan.graph);
  Status status;
  tf.GraphImportGraphDef(graph, &serialized, own(tf.NewImportGraphDefOptions()).get(),
                         status.get());
  status.check();
  auto session = own(tf.NewSession(graph, options, status.get()));
  status.check();
  return session;
}

}  // namespace

Session::Session(const Plan& plan)
    : scratch_(plan.scratch), graph_(own(tf.NewGraph())), bytes_(plan.bytes) {
  const Visit visit;
  // As in Python, where a custom op needs no shape function.
  tf.SetRequireShapeInferenceFns(graph_.get(), false);
  Status status;
  const auto options = own(tf.NewSessionOptions());
  tf.SetConfig(options.get(), plan.config.data(), plan.config.size(), status.get());
  status.check();
  note_threads_started();
  session_ =
      (plan.graph.empty() ? load_directory : import_graph)(plan, options.get(), graph_.get());
  cancelled_at_exit_.emplace(session_.get());
  live.models.add(1);
  live.bytes.add(bytes_);
}

Session::~Session() {
  cancelled_at_exit_.reset();
  session_.reset();
  live.bytes.add(-bytes_);
  live.models.add(-1);
  free_spare_buffer();
  graph_.reset();
  trim_heap();  // or the process would keep what its calls needed at their peak
}

void Session::perform(const Action& action) const {
  Feeds feeds;
  for (const auto& [name, text] : action.string_feeds) {
    Tensor scalar = Tensor::allocate(DType::kString, {});
    Strings(scalar).set(0, text);
    feeds.add(tensor(name).tensor, std::move(scalar));
  }
  std::vector<TF_Operation*> targets;
  for (const std::string& name : action.targets) targets.push_back(operation(name));
  const Visit visit;
  run(action.options, feeds, {}, targets);
}

void Session::extend(const Extension& extension) const {
  const auto options = own(tf.NewImportGraphDefOptions());
  for (const std::string& name : extension.taken) {
    const TF_Output found = tensor(name).tensor;
    const std::string node = name.substr(0, name.rfind(':'));
    tf.ImportGraphDefOptionsAddInputMapping(options.get(), node.c_str(), found.index, found);
  }
  const TF_Buffer serialized = as_buffer(extension.graph);
  Status status;
  const Visit visit;
  tf.GraphImportGraphDef(graph_.get(), &serialized, options.get(), status.get());
  status.check();
}

TF_Operation* Session::add(const char* op,
                           const std::function<void(TF_OperationDescription*)>& describe) const {
  std::string name;
  do {
    name = "gateway/cancel_" + std::to_string(added_++);
  } while (find_operation(name) != nullptr);
  TF_OperationDescription* node = tf.NewOperation(graph_.get(), op, name.c_str());
  describe(node);
  Status status;
  TF_Operation* added = tf.FinishOperation(node, status.get());
  status.check();
  return added;
}

TF_Operation* Session::find_operation(const std::string& name) const {
  if (name.find('\0') != std::string::npos) return nullptr;
  return tf.GraphOperationByName(graph_.get(), name.c_str());
}

TF_Operation* Session::operation(const std::string& name) const {
  if (TF_Operation* found = find_operation(name)) return found;
  throw Error(Code::kNotFound, "The graph has no node " + quote(name) + ".");
}

std::optional<Endpoint> Session::find_tensor(const std::string& name) const {
  const size_t colon = name.rfind(':');
  int index = 0;
  if (colon != std::string::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  }
  TF_Operation* operation = find_operation(name.substr(0, colon));
  if (!operation || index < 0 || index >= tf.OperationNumOutputs(operation)) return std::nullopt;
  const TF_Output output{operation, index};
  constexpr int kReferenceOffset = 100;  // a reference variable is fed and fetched by value
  return Endpoint{output, static_cast<DType>(tf.OperationOutputType(output) % kReferenceOffset)};
}

Endpoint Session::tensor(const std::string& name) const {
  if (const auto found = find_tensor(name)) return *found;
  throw Error(Code::kNotFound, "The graph has no tensor " + quote(name) + ".");
}

std::vector<TF_Output> Session::tensors(const std::vector<std::string>& names) const {
  std::vector<TF_Output> found;
  for (const std::string& name : names) found.push_back(tensor(name).tensor);
  return found;
}

std::optional<Endpoint> Session::find_value_of(TF_Output handle) const {
  if (std::string_view(tf.OperationOpType(handle.oper)) != "VarHandleOp") return {};
  const int count = tf.OperationOutputNumConsumers(handle);
  std::vector<TF_Input> consumers(static_cast<size_t>(count));
  tf.OperationOutputConsumers(handle, consumers.data(), count);
  for (const TF_Input& consumer : consumers) {
    // A read with a control input would run that too, and it may be an assignment.
    if (std::string_view(tf.OperationOpType(consumer.oper)) == "ReadVariableOp" &&
        tf.OperationNumControlInputs(consumer.oper) == 0) {
      const TF_Output value{consumer.oper, 0};
      return Endpoint{value, static_cast<DType>(tf.OperationOutputType(value))};
    }
  }
  return {};
}

std::optional<Shape> Session::declared_shape(TF_Output tensor) const {
  if (!std::string_view(tf.OperationOpType(tensor.oper)).starts_with("Placeholder")) return {};
  Status status;
  const int rank = tf.GraphGetTensorNumDims(graph_.get(), tensor, status.get());
  status.check();
  if (rank < 0) return {};
  Shape shape(static_cast<size_t>(rank));
  tf.GraphGetTensorShape(graph_.get(), tensor, shape.data(), rank, status.get());
  status.check();
  return shape;
}

std::vector<Tensor> Session::run(std::string_view options, const Feeds& feeds,
                                 std::span<const TF_Output> fetches,
                                 std::span<TF_Operation* const> targets, Trace* trace,
                                 std::span<const Feed> extra) const {
  if (fetches.empty() && targets.empty()) return {};  // TensorFlow would refuse
  const size_t fed = feeds.tensors.size() + extra.size();
  std::vector<TF_Tensor*> raw(fed + fetches.size());
  for (size_t i = 0; i < feeds.tensors.size(); ++i) raw[i] = feeds.tensors[i].get();
  std::vector<TF_Output> all_inputs;
  if (!extra.empty()) all_inputs = feeds.inputs;
  for (const auto& [input, tensor] : extra) {
    raw[all_inputs.size()] = tensor;
    all_inputs.push_back(input);
  }
  std::vector<Tensor> results;
  results.reserve(fetches.size());  // so that nothing throws while `raw` holds the results
  const std::string traced = trace ? with_tracing(options) : "";
  if (trace) options = traced;
  const auto metadata = trace ? own(tf.NewBuffer()) : Scoped<TF_Buffer>();
  const int64_t start = trace ? Trace::now() : 0;
  const TF_Buffer buffer = as_buffer(options);
  Status status;
  const TensorFlowFloatMode mode;
  tf.SessionRun(session_.get(), options.empty() ? nullptr : &buffer,
                (extra.empty() ? feeds.inputs : all_inputs).data(), raw.data(),
                static_cast<int>(fed), fetches.data(), raw.data() + fed,
                static_cast<int>(fetches.size()), targets.data(), static_cast<int>(targets.size()),
                metadata.get(), status.get());
  for (size_t i = fed; i < raw.size(); ++i) results.emplace_back(own(raw[i]));
  if (trace) {
    trace->add(Trace::kSession, start);
    trace->metadata += to_string(*metadata);  // messages are merged by joining them
  }
  status.check();
  return results;
}

void Session::cancel() const {
  if (const Errand errand; errand) tf.CloseSession(session_.get(), Status().get());
}

}  // namespace gateway
