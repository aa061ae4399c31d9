// A plan is everything that Python has decided about a model, and the core only follows it.
// gateway/_load/plan.py is where it comes from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/values/port.h"

namespace gateway {

// Says which thread calls run on. kAuto is whichever of the other two proves quicker.
enum class RunOn : int { kAuto = 0, kCaller = 1, kPool = 2 };

// Describes one input or output of a signature, by the names of its tensors.
struct PortPlan {
  std::string name;
  Kind kind = Kind::kDense;
  std::vector<std::string> tensors;  // graph names
  // The inputs that the exporter flattened it to, which a caller may give in its place.
  std::vector<std::string> flat_names;
  std::optional<Shape> shape;  // what to demand of an input; -1 is any size
  bool optional = false;
};

using NamePairs = std::vector<std::pair<std::string, std::string>>;

// Describes one signature, and what the core may do with its calls.
struct SignaturePlan {
  std::string key;
  std::vector<PortPlan> inputs;
  std::vector<PortPlan> outputs;
  std::vector<std::string> targets;  // nodes that it runs for their effect
  NamePairs spellings;               // another name that a caller may use, and the input's own
  RunOn run_on = RunOn::kPool;
  // A graph that may keep an input after the call, as a variable does, must be fed a copy.
  bool keeps_inputs = true;
  bool loops = false;        // whether it has a loop, or an op that waits
  bool waits = false;        // whether it may wait for another call
  bool time_varies = false;  // whether inputs of one size can take very different times
  std::string refusal;       // why it cannot be called, if it cannot
};

// Says how the calls of a signature are joined.
struct Batching {
  int64_t most_rows = 0;
  int64_t delay_us = 0;  // for which a call that has company waits for more
  bool pads = false;
  std::vector<int64_t> sizes;  // a batch is filled up to the next of these, which rise
  int width = 1;               // how many batches may run at once
  int abreast = 1;             // how many it takes to use all the processors
};

// Describes a run that is made for its effect alone, such as restoring or saving the variables.
struct Action {
  std::vector<std::string> targets;
  NamePairs string_feeds;  // a tensor, and the scalar to feed it
  std::string options;     // serialized RunOptions
};

// Describes a partition that ends a signature, which the core runs itself once the session has
// returned.
struct FinalPartitionPlan {
  std::optional<size_t> partition;   // its place among the model's, unless the session gives all
  std::vector<std::string> fed;      // which the partition takes straight from the caller
  std::vector<std::string> fetches;  // without which the session is not run
  // These find the partition's inputs and the signature's outputs, in a list of the fed tensors,
  // the fetched ones and the partition's outputs.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  bool may_refuse = false;       // whether the fetches may fail where the model's own nodes do not
  std::vector<std::string> ids;  // it does not suit a call that feeds one a negative number
};

// Describes a partition that calls of different lengths can share, by the names of tensors.
struct SharedPartitionPlan {
  size_t partition = 0;              // its place among the model's partitions
  std::vector<std::string> inputs;   // which are fetched for each call
  std::vector<std::string> outputs;  // which are then fed beside the call's own inputs
  std::vector<std::string> fetches;  // to get the signature's outputs
};

// Says where a signature's outputs are fetched from, for calls that are fed this many elements or
// more.
struct ShortcutPlan {
  size_t from_size = 0;
  std::vector<std::string> fetches;  // one for each of the signature's own, which none stands for
  bool has_partitions = false;
  std::optional<FinalPartitionPlan> final_partition;  // which gives the same outputs sooner
  std::optional<SharedPartitionPlan> shared_partition;
};

// Describes the quicker copies of signatures that are added to a tuned model once it has loaded.
struct Extension {
  std::string graph;               // a serialized GraphDef of the new nodes
  std::vector<std::string> taken;  // the tensors that they take from the model's graph
  // These are listed for each signature, by rising size.
  std::vector<std::vector<ShortcutPlan>> shortcuts;
  // Running one of these nodes may change a variable of which the new nodes hold a copy.
  std::vector<std::string> writers;
};

// Describes a whole model: where it is, how to load it and how to call it.
struct Plan {
  std::string name;                // for messages
  std::optional<int64_t> version;  // the number of its folder
  std::string directory;
  std::vector<std::string> tags;
  // If this serialized GraphDef is given, the session is made of it, and nothing is restored.
  // Otherwise TensorFlow's loader reads the directory.
  std::string graph;
  std::string config;                 // a serialized ConfigProto
  std::string caller_thread_options;  // serialized RunOptions
  std::string load_options;           // the same, for TensorFlow's loader
  std::vector<SignaturePlan> signatures;
  int default_signature = -1;
  RunOn run_on = RunOn::kPool;   // for calls by graph name that are no signature's
  bool pool_is_asked = false;    // the user chose the pool, so it is always used
  int width = 2;                 // how many calls of one route may run at once
  int64_t max_pending = 0;       // zero unless the user has stated a bound
  int64_t timeout_ms = 0;        // for calls that have none of their own
  bool allows_new_nodes = true;  // whether its config lets nodes be added
  Batching batching;
  // A run that needs one of these nodes writes state, or has XLA compile. The core finds out which.
  std::vector<std::string> writers;
  std::vector<std::string> compilers;
  std::vector<std::string> savers;  // they write or restore a checkpoint, while no writer runs
  Action free_code;                 // frees all that XLA has compiled, if there are compilers
  int64_t primitives = 0;           // how many of oneDNN's each thread may cache for this model
  int64_t bytes = 0;                // of the graph and variables, for statistics
  std::string scratch;              // a folder to remove with the model, or nothing
};

}  // namespace gateway
