#pragma once

#include <map>

#include "sluice/partitioning.h"
#include "sluice/run.h"

namespace sluice {

/// An Executor for a partitioned graph. Each partition runs in arenas of its own, and sees only the tensors
/// that are handed to it.
class PartitionedExecutor {
 public:
  /// The partitioning must have been verified. Throws InputError for parts that have no kernel.
  explicit PartitionedExecutor(const Partitioning& partitioning);

  /// As Executor::run.
  std::vector<Array> run(std::span<const Array> inputs);

  /// What the last run left in a kept tensor, a state or an output.
  Array read(TensorId tensor) const;

 private:
  struct Member {
    std::shared_ptr<const Graph> graph;
    std::vector<TensorId> tensors;
    Executor executor;
  };

  void run(Member& member);

  std::shared_ptr<const Graph> graph_;
  std::vector<Member> members_;
  std::map<TensorId, Array> values_;  ///< Of what has crossed a cut, in the graph's own axes.
};

}  // namespace sluice
