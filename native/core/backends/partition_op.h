// Makes a partition an op of TensorFlow's, so that one session runs all of a call.
//
// The op GatewayPart takes the partition's inputs. Its first output says whether the backend has
// answered, and the others are the answer. The graph around it runs TensorFlow's own nodes if not.
#pragma once

#include <cstdint>
#include <memory>

#include "core/backends/partition.h"

namespace gateway {

// Returns the number by which a node's attribute "part" names it, for as long as it lives.
int64_t offer_to_graphs(const std::shared_ptr<const Partition>& partition);

}  // namespace gateway
