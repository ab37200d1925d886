#pragma once

#include <memory>
#include <vector>

#include "sluice/steps.h"
#include "sluice/work.h"

namespace sluice::replay {

/// Adds up the work of one part, step by step.
class StageMeter {
 public:
  StageMeter(const Graph& graph, const Part& part, const Target& target);

  const Shape& space() const { return space_; }
  Bytes scratch() const { return scratch_; }

  /// The stored bytes of a box of one input.
  double input_bytes(int input, const Box& box) const;

  void add_run(const Step& step);
  void add_copy_in(int input, const Operand& from);
  void add_copy_out(const Operand& to);

  /// Throws ScheduleError if the target vetoes the stripes that were run.
  Cycles cycles() const;

 private:
  double plain_bytes(const Operand& operand) const;

  const Graph& graph_;
  const Part& part_;
  const Target& target_;
  std::unique_ptr<PartCost> cost_;
  Shape space_;
  Shape quantum_;
  Bytes scratch_;
  std::vector<double> element_bytes_;  ///< Per input, compressed.
  Shape largest_;
  Work work_;
};

}  // namespace sluice::replay
