#pragma once

#include "sluice/allocate.h"
#include "sluice/order.h"
#include "tools/formats/tflite/file.h"

namespace sluice::tflite {

/// A model as TFLite Micro's memory planner sees it (micro_allocation_info.cc there). Tensors are numbered
/// through all subgraphs, one after another.
class MicroModel {
 public:
  explicit MicroModel(File& file);

  std::size_t tensor_count() const { return bytes_.size(); }
  /// Whether Vela has compiled it. The NPU's commands then rely on the offsets that the file has.
  bool compiled() const { return compiled_; }
  /// How many tensors with bytes in the arena cannot safely be given an offset.
  int left_to_runtime() const { return left_to_runtime_; }

  /// The first subgraph's operators, in the order with the least peak that gives the same results.
  Order best_order() const;

  /// One per tensor, when the first subgraph runs in this order. Those with no piece get no offset.
  /// After them comes one for each operator's scratch.
  std::vector<AllocationRequest> requests(const Order& order) const;

 private:
  struct Step {
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<int> callees;
    bool has_effects = false;  ///< It may touch more than its tensors.
    Bytes scratch = 0;
    int number = 0;  ///< Through all subgraphs.
  };

  struct Routine {
    Range tensors;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<Step> steps;
  };

  class Clock;

  Routine read_routine(const SubGraph& subgraph);
  Step read_step(const SubGraph& subgraph, const Operator& op, TensorId first);
  std::vector<TensorId> numbered(const SubGraph& subgraph, const flatbuffers::Vector<int>* ids,
                                 TensorId first);
  void leave_to_runtime(TensorId id);
  Graph dataflow() const;

  File& file_;
  std::vector<Routine> routines_;
  std::vector<Bytes> bytes_;  ///< Per tensor: aligned, or 0 if it gets no offset.
  int step_count_ = 0;
  int left_to_runtime_ = 0;
  bool compiled_ = false;
};

}  // namespace sluice::tflite
