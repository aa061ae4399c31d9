// Checks a caller's arguments against the inputs, and makes the tensors to feed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/values/argument.h"
#include "core/values/port.h"

namespace gateway {

// Holds the tensors that one run is fed, each beside its place in the graph.
struct Feeds {
  std::vector<TF_Output> inputs;
  std::vector<Tensor> tensors;
  size_t elements = 0;
  size_t bytes = 0;

  // Calls of about the same cost are expected to take about as long. It counts the elements, the
  // bytes of text, and the value of each integer scalar, which often is a size or a number of
  // steps.
  uint64_t cost = 0;

  std::vector<size_t> borrowed;  // the tensors that lie in the caller's memory

  // This describes a shape that differs from the declared one in a way that many graphs accept. If
  // the call then fails, this is the likely cause.
  std::string suspicion;

  // If there are any, it has no tensors, and stands for these calls. The run gives the outputs of
  // one after those of another.
  std::vector<const Feeds*> calls;

  void add(TF_Output input, Tensor tensor);
  void add_call(const Feeds& call);

  // Copies what is borrowed, for a run that may outlast the call.
  void own();
};

// `places` has the index of each input's argument, or -1 if it has none. Without `places`, there is
// one argument for each input. Throws kInvalidArgument, naming the input.
Feeds make_feeds(std::span<const Port> inputs, std::span<const Argument> arguments,
                 std::span<const int> places = {});

// Returns "x, y (optional)", for a message.
std::string input_names(std::span<const Port> inputs);

}  // namespace gateway
