#include "core/backends/partition_op.h"

#include <map>
#include <mutex>

#include "core/util/immortal.h"

namespace gateway {
namespace {

constexpr char kOp[] = "GatewayPart";

// Lists the partitions that graphs may name.
struct Offers {
  std::mutex mutex;
  std::map<int64_t, std::weak_ptr<const Partition>> partitions;
  int64_t last = 0;
};
Immortal<Offers> offers;

// A kernel keeps its partition alive, since an interrupted call can outlive its model.
using Kernel = std::shared_ptr<const Partition>;

// No exception may pass through TensorFlow's frames.
template <class Context, class Work>
void reporting(Context* context, void (*fail)(Context*, TF_Status*), Work work) {
  try {
    work();
  } catch (const std::exception&) {
    const Error error = current_error();
    const Status status;
    tf.SetStatus(status.get(), static_cast<int>(error.code()), error.what());
    fail(context, status.get());
  }
}

void* create(TF_OpKernelConstruction* context) {
  std::unique_ptr<Kernel> kernel;
  reporting(context, tf.OpKernelConstruction_Failure, [&] {
    const Status status;
    int64_t number = 0;
    tf.OpKernelConstruction_GetAttrInt64(context, "part", &number, status.get());
    status.check();
    const std::lock_guard lock(offers.value.mutex);
    kernel = std::make_unique<Kernel>(offers.value.partitions[number].lock());
    if (!*kernel) throw Error(Code::kCancelled, "The model has been closed.");
  });
  return kernel.release();
}

void destroy(void* kernel) { const std::unique_ptr<Kernel> freed(static_cast<Kernel*>(kernel)); }

void run(const Partition& partition, TF_OpKernelContext* context) {
  const Status status;
  std::vector<Tensor> inputs;
  for (int i = 0; i < tf.NumInputs(context); ++i) {
    TF_Tensor* input = nullptr;
    tf.GetInput(context, i, &input, status.get());
    inputs.emplace_back(own(input));
    status.check();
  }
  const auto outputs = partition.run(inputs);
  int next = 0;
  const auto give = [&](const Tensor& tensor) {
    tf.SetOutput(context, next++, tensor.get(), status.get());
    status.check();
  };
  const Tensor answered = Tensor::allocate(DType::kBool, {});
  *static_cast<bool*>(answered.data()) = outputs.has_value();
  give(answered);
  if (outputs) {
    for (const Tensor& output : *outputs) give(output);
  } else {
    for (const DType dtype : partition.outputs()) give(Tensor::allocate(dtype, Shape{0}));
  }
}

void compute(void* kernel, TF_OpKernelContext* context) {
  reporting(context, tf.OpKernelContext_Failure,
            [&] { run(**static_cast<Kernel*>(kernel), context); });
}

// TensorFlow takes each builder over.
void register_op() {
  const Status status;
  TF_OpDefinitionBuilder* op = tf.NewOpDefinitionBuilder(kOp);
  for (const char* attribute : {"part: int", "Tin: list(type)", "Tout: list(type)"}) {
    tf.OpDefinitionBuilderAddAttr(op, attribute);
  }
  tf.OpDefinitionBuilderAddInput(op, "inputs: Tin");
  tf.OpDefinitionBuilderAddOutput(op, "answered: bool");
  tf.OpDefinitionBuilderAddOutput(op, "outputs: Tout");
  tf.OpDefinitionBuilderSetShapeInferenceFunction(op, tf.ShapeInferenceContextSetUnknownShape);
  tf.RegisterOpDefinition(op, status.get());
  status.check();
  tf.RegisterKernelBuilder(kOp, tf.NewKernelBuilder(kOp, "CPU", create, compute, destroy),
                           status.get());
  status.check();
}

}  // namespace

int64_t offer_to_graphs(const std::shared_ptr<const Partition>& partition) {
  static std::once_flag once;
  std::call_once(once, register_op);
  auto& [mutex, partitions, last] = offers.value;
  const std::lock_guard lock(mutex);
  std::erase_if(partitions, [](const auto& offer) { return offer.second.expired(); });
  partitions[++last] = partition;
  return last;
}

}  // namespace gateway
