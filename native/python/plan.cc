#include "plan.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;

namespace gateway::python {
namespace {

template <class Read>
auto each(nb::handle items, Read read) {
  std::vector<decltype(read(items))> result;
  for (nb::handle item : items) result.push_back(read(item));
  return result;
}

template <class Read>
auto if_any(nb::handle item, Read read) {
  return item.is_none() ? std::nullopt : std::optional(read(item));
}

std::pair<std::string, std::string> read_pair(nb::handle pair) {
  return {read_text(pair[0]), read_text(pair[1])};
}

RunOn read_run_on(nb::handle plan) {
  const std::string name = read_text(plan.attr("run_on"));
  return name == "auto" ? RunOn::kAuto : name == "caller" ? RunOn::kCaller : RunOn::kPool;
}

PortPlan read_port(nb::handle port) {
  const nb::object spec = port.attr("spec");
  return {
      .name = read_text(spec.attr("name")),
      .kind = static_cast<Kind>(nb::cast<int>(port.attr("kind_code"))),
      .tensors = each(port.attr("tensors"), read_text),
      .flat_names = each(port.attr("flat_names"), read_text),
      .shape = nb::cast<std::optional<Shape>>(port.attr("demanded_shape")),
      .optional = nb::cast<bool>(spec.attr("optional")),
  };
}

SignaturePlan read_signature(nb::handle signature) {
  return {
      .key = read_text(signature.attr("key")),
      .inputs = each(signature.attr("inputs"), read_port),
      .outputs = each(signature.attr("outputs"), read_port),
      .targets = each(signature.attr("targets"), read_text),
      .spellings = each(signature.attr("spellings"), read_pair),
      .run_on = read_run_on(signature),
      .keeps_inputs = nb::cast<bool>(signature.attr("keeps_inputs")),
      .loops = nb::cast<bool>(signature.attr("loops")),
      .waits = nb::cast<bool>(signature.attr("waits")),
      .time_varies = nb::cast<bool>(signature.attr("time_varies")),
      .refusal = read_text(signature.attr("refusal")),
  };
}

Batching read_batching(nb::handle batching) {
  if (batching.is_none()) return {};
  return {
      .most_rows = nb::cast<int64_t>(batching.attr("most_rows")),
      .delay_us = nb::cast<int64_t>(batching.attr("delay_us")),
      .pads = nb::cast<bool>(batching.attr("pads")),
      .sizes = nb::cast<std::vector<int64_t>>(batching.attr("sizes")),
      .width = nb::cast<int>(batching.attr("width")),
      .abreast = nb::cast<int>(batching.attr("abreast")),
  };
}

FinalPartitionPlan read_final_partition(nb::handle final_partition) {
  return {
      .partition = nb::cast<std::optional<size_t>>(final_partition.attr("partition")),
      .fed = each(final_partition.attr("fed"), read_text),
      .fetches = each(final_partition.attr("fetches"), read_text),
      .inputs = nb::cast<std::vector<size_t>>(final_partition.attr("inputs")),
      .outputs = nb::cast<std::vector<size_t>>(final_partition.attr("outputs")),
      .may_refuse = nb::cast<bool>(final_partition.attr("may_refuse")),
      .ids = each(final_partition.attr("ids"), read_text),
  };
}

SharedPartitionPlan read_shared_partition(nb::handle shared) {
  return {
      .partition = nb::cast<size_t>(shared.attr("partition")),
      .inputs = each(shared.attr("inputs"), read_text),
      .outputs = each(shared.attr("outputs"), read_text),
      .fetches = each(shared.attr("fetches"), read_text),
  };
}

RowStep read_row_step(nb::handle step) {
  return {
      .op = read_text(step.attr("op")),
      .operands = nb::cast<std::vector<size_t>>(step.attr("operands")),
      .shape = nb::cast<Shape>(step.attr("shape")),
      .constant = read_text(step.attr("constant")),
      .start = nb::cast<size_t>(step.attr("start")),
  };
}

std::shared_ptr<const LoopPlan> read_loop(nb::handle loop) {
  const auto places = [&](const char* name) {
    return nb::cast<std::vector<size_t>>(loop.attr(name));
  };
  const auto read_output = [](nb::handle output) {
    const std::string steps = read_text(output.attr("steps"));
    return LoopFlow::Output{nb::cast<size_t>(output.attr("of_step")), steps == "all",
                            steps != "last"};
  };
  LoopFlow flow{
      .sequences = places("sequences"),
      .lengths = places("lengths"),
      .length = nb::cast<int64_t>(loop.attr("length")),
      .ahead_inputs = places("ahead_inputs"),
      .step_inputs = places("step_inputs"),
      .updates = nb::cast<std::vector<std::optional<size_t>>>(loop.attr("updates")),
      .outputs = each(loop.attr("outputs"), read_output),
  };
  return std::make_shared<LoopPlan>(LoopPlan{
      .flow = std::move(flow),
      .ahead = if_any(loop.attr("ahead"), read_partition),
      .step = read_partition(loop.attr("step")),
      .threads = nb::cast<int64_t>(loop.attr("threads")),
  });
}

}  // namespace

std::string read_text(nb::handle text) {
  const auto bytes = nb::cast<nb::bytes>(nb::isinstance<nb::bytes>(text)
                                             ? nb::borrow(text)
                                             : text.attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

Action read_action(nb::handle action) {
  return {
      .targets = each(action.attr("targets"), read_text),
      .string_feeds = each(action.attr("string_feeds"), read_pair),
      .options = read_text(action.attr("options")),
  };
}

Extension read_extension(nb::handle extension) {
  const auto read_shortcut = [](nb::handle shortcut) {
    return ShortcutPlan{
        .from_size = nb::cast<size_t>(shortcut.attr("from_size")),
        .fetches = each(shortcut.attr("fetches"), read_text),
        .has_partitions = nb::cast<bool>(shortcut.attr("has_partitions")),
        .final_partition = if_any(shortcut.attr("final_partition"), read_final_partition),
        .shared_partition = if_any(shortcut.attr("shared_partition"), read_shared_partition),
    };
  };
  return {
      .graph = read_text(extension.attr("graph")),
      .taken = each(extension.attr("taken"), read_text),
      .shortcuts = each(extension.attr("shortcuts"),
                        [&](nb::handle listed) { return each(listed, read_shortcut); }),
      .writers = each(extension.attr("writers"), read_text),
  };
}

Packing read_packing(nb::handle packing) {
  const auto read_input = [](nb::handle input) {
    return PackedInput{read_text(input.attr("first_axis")), nb::cast<float>(input.attr("limit")),
                       nb::cast<std::optional<float>>(input.attr("padding"))};
  };
  return {
      .inputs = each(packing.attr("inputs"), read_input),
      .indices = each(packing.attr("indices"), read_text),
      .reads_first = nb::cast<bool>(packing.attr("reads_first")),
      .token_work = nb::cast<int64_t>(packing.attr("token_work")),
      .pair_work = nb::cast<int64_t>(packing.attr("pair_work")),
      .rounds = nb::cast<bool>(packing.attr("rounds")),
  };
}

PartitionPlan read_partition(nb::handle partition) {
  const auto dtype = [](nb::handle code) { return static_cast<DType>(nb::cast<int>(code)); };
  const auto read_input = [&](nb::handle input) {
    return PartitionInput{dtype(input.attr("dtype")), nb::cast<Shape>(input.attr("shape")),
                          nb::cast<float>(input.attr("limit"))};
  };
  return {
      .backend = read_text(partition.attr("backend")),
      .inputs = each(partition.attr("inputs"), read_input),
      .outputs = each(partition.attr("outputs"), dtype),
      .graph = read_text(partition.attr("graph")),
      .weights = read_text(partition.attr("weights")),
      .tolerance = nb::cast<double>(partition.attr("tolerance")),
      .properties = each(partition.attr("properties"), read_pair),
      .fixed = each(partition.attr("fixed"), read_partition),
      .packing = if_any(partition.attr("packing"), read_packing),
      .steps = each(partition.attr("steps"), read_row_step),
      .loop = if_any(partition.attr("loop"), read_loop).value_or(nullptr),
  };
}

Plan read_plan(nb::handle plan) {
  return {
      .name = read_text(plan.attr("name")),
      .version = nb::cast<std::optional<int64_t>>(plan.attr("version")),
      .directory = read_text(plan.attr("directory")),
      .tags = each(plan.attr("tags"), read_text),
      .graph = read_text(plan.attr("graph")),
      .config = read_text(plan.attr("config")),
      .caller_thread_options = read_text(plan.attr("caller_thread_options")),
      .load_options = read_text(plan.attr("load_options")),
      .signatures = each(plan.attr("signatures"), read_signature),
      .default_signature = nb::cast<int>(plan.attr("default_signature")),
      .run_on = read_run_on(plan),
      .pool_is_asked = nb::cast<bool>(plan.attr("pool_is_asked")),
      .width = nb::cast<int>(plan.attr("width")),
      .max_pending = nb::cast<int64_t>(plan.attr("max_pending")),
      .timeout_ms = nb::cast<int64_t>(plan.attr("timeout_ms")),
      .allows_new_nodes = nb::cast<bool>(plan.attr("allows_new_nodes")),
      .batching = read_batching(plan.attr("batching")),
      .writers = each(plan.attr("writers"), read_text),
      .compilers = each(plan.attr("compilers"), read_text),
      .savers = each(plan.attr("savers"), read_text),
      .free_code = read_action(plan.attr("free_code")),
      .primitives = nb::cast<int64_t>(plan.attr("primitives")),
      .bytes = nb::cast<int64_t>(plan.attr("size")),
      .scratch = read_text(plan.attr("scratch")),
  };
}

}  // namespace gateway::python
