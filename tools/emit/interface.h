#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/schedule.h"

namespace sluice::emit {

/// The elements that the callback calls a row: width times channels for an image, or else the last axis.
std::int64_t row_elements(const Shape& shape);

/// What the firmware's caller sees, and the memories that it hands in.
class Interface {
 public:
  Interface(const Schedule& schedule, std::string_view prefix);

  /// The parameters of the call that point to memory, the arena first.
  const std::vector<std::string>& memories() const { return names_; }

  /// Which of those holds the buffer.
  int memory_of(const Buffer& buffer) const;

  /// Which input the callback supplies for the buffer, if it does.
  std::optional<int> supplied(const Buffer& buffer) const;

  bool has_callback() const { return has_callback_; }
  std::string signature() const;
  std::string header() const;

 private:
  std::string describe(std::string_view role, int index, TensorId id) const;
  std::string callback() const;

  const Schedule& schedule_;
  const Graph& graph_;
  std::string prefix_;
  std::string macro_;
  std::vector<const Buffer*> homes_;  ///< Per tensor.
  std::vector<RegionId> regions_;     ///< The first memories.
  std::vector<TensorId> externals_;   ///< The rest: outputs that the caller owns.
  std::vector<std::string> names_;
  bool has_callback_ = false;
};

}  // namespace sluice::emit
