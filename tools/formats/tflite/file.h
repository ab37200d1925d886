#pragma once

#include <memory>
#include <span>

#include "sluice/error.h"
#include "sluice/graph.h"
#include "sluice/tflite.h"

namespace sluice::tflite {

template <class T>
int size_of(const flatbuffers::Vector<T>* items) {
  return items == nullptr ? 0 : static_cast<int>(items->size());
}

/// A verified .tflite file, which checks each index as it is followed.
class File {
 public:
  explicit File(std::shared_ptr<const std::string> bytes);

  const Model& model() const { return model_; }
  const SubGraph& subgraph(std::int64_t index) const;
  const OperatorCode& code(const Operator& op) const;

  /// "CONV_2D", or a custom operator's own name.
  std::string name(const Operator& op);
  /// Text that is safe to print and to put in JSON.
  std::string text(const flatbuffers::String* text);
  /// Checks that each is one of the subgraph's tensors, or -1 where inputs are `optional`.
  std::vector<TensorId> tensor_ids(const SubGraph& subgraph, const flatbuffers::Vector<int>* ids,
                                   bool optional = false);
  /// With its contents, which stay in the file. Its role is activation unless the file says otherwise.
  sluice::Tensor tensor(const SubGraph& subgraph, TensorId id);

  /// Counts the items that are read. A file may point at one table many times over, and so describe far
  /// more than it holds; past a multiple of its size, it is refused.
  void spend(std::int64_t items);

 private:
  std::span<const std::byte> buffer(std::uint32_t index) const;
  sluice::Quantization quantization(const Quantization* source, const Shape& shape);

  std::shared_ptr<const std::string> bytes_;
  const Model& model_;
  std::int64_t allowance_;
};

/// A number among a custom operator's options, or 0 if they lack it. None unless they are a small FlexBuffer.
std::optional<int> custom_option(const Operator& op, const char* key);

/// The axes that are not known until the model runs.
PerAxis<int> unknown_axes(const Tensor& tensor);

}  // namespace sluice::tflite
