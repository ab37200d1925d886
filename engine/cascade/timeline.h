#pragma once

#include <span>
#include <vector>

#include "sluice/graph.h"

namespace sluice::detail {

/// When each tensor is alive, given an order of the parts. Time is a position in that order.
class Timeline {
 public:
  /// `order` must hold every part once.
  Timeline(const Graph& graph, std::vector<PartId> order);

  const Graph& graph() const { return *graph_; }
  int size() const { return static_cast<int>(order_.size()); }
  PartId id(int position) const { return order_[position]; }
  const Part& part(int position) const { return graph_->parts[order_[position]]; }

  /// Whether anything touches the tensor at all.
  bool used(TensorId tensor) const { return lives_[tensor].last >= 0; }
  /// The position of its producer, or -1 if it is there from the start.
  int birth(TensorId tensor) const { return lives_[tensor].birth; }
  /// The last position that needs it: `size()` if it outlives the run.
  int death(TensorId tensor) const { return lives_[tensor].last; }

 private:
  struct Life {
    int birth = -1;
    int last = -1;
  };

  const Graph* graph_;
  std::vector<PartId> order_;
  std::vector<Life> lives_;
};

}  // namespace sluice::detail
