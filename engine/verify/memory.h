#pragma once

#include <array>
#include <vector>

#include "engine/verify/contents.h"

namespace sluice::replay {

/// What all of a schedule's buffers hold. A write to one destroys what it covers of those that it overlaps.
class Memory {
 public:
  /// Checks the schedule's buffers. They start empty.
  explicit Memory(const Schedule& schedule);

  /// Whether the operand lies within one slot of its buffer.
  bool contains(const Operand& operand) const;

  /// All of a tensor at its home, if that is alive in this plan.
  std::optional<Operand> whole(TensorId tensor, int plan) const;

  // These take operands that it contains.
  bool holds(const Operand& operand, Version version) const;
  /// Notes what is there, changing no byte.
  void declare(const Operand& operand, Version version);
  /// Forgets what a write destroys in other buffers. `spared` is left alone if it lies element for element
  /// under the operand's buffer.
  void destroy_under(const Operand& operand, int plan, TensorId spared = -1);
  void write(const Operand& operand, int plan, Version version);

 private:
  int element_size(int buffer) const;
  int slot(const Operand& operand) const {
    return operand.address != schedule_.buffers[operand.buffer].address;
  }

  const Schedule& schedule_;
  std::vector<std::vector<int>> overlaps_;
  std::vector<int> homes_;  ///< Per tensor: its whole buffer, or -1.
  std::vector<std::array<Contents, 2>> contents_;
};

}  // namespace sluice::replay
