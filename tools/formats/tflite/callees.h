#pragma once

#include "tools/formats/tflite/file.h"

namespace sluice::tflite {

/// The memory of the subgraphs that operators such as WHILE and IF call.
class Callees {
 public:
  explicit Callees(File& file) : file_(file), peaks_(size_of(file.model().subgraphs()), unknown) {}

  /// What the operator's callees need when each runs unstriped, in its own order. 0 if it calls none.
  Bytes memory(const Operator& op, int depth = 0);

  /// Whether any operator that was asked about leads to this subgraph.
  bool is_called(int index) const { return peaks_[index] != unknown; }

 private:
  static constexpr Bytes unknown = -1;

  Bytes peak(std::int64_t index, int depth);
  Bytes tensor_bytes(const SubGraph& subgraph, TensorId id);

  File& file_;
  std::vector<Bytes> peaks_;
};

}  // namespace sluice::tflite
