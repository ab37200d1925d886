#pragma once

#include <string>
#include <vector>

#include "sluice/tflite.h"

namespace sluice::testing {

/// Writes small .tflite files, subgraph by subgraph. It checks nothing.
class TfliteWriter {
 public:
  using Ints = std::vector<int>;

  flatbuffers::FlatBufferBuilder out;

  int tensor(const Ints& shape, const Ints& signature = {},
             tflite::TensorType type = tflite::TensorType::FLOAT32, std::uint32_t buffer = 0,
             flatbuffers::Offset<tflite::Quantization> quantization = 0) {
    const std::string name = "t" + std::to_string(tensors_.size());
    tensors_.push_back(tflite::CreateTensorDirect(out, &shape, type, buffer, name.c_str(), quantization,
                                                  false, 0, signature.empty() ? nullptr : &signature));
    return static_cast<int>(tensors_.size()) - 1;
  }

  std::uint32_t buffer(flatbuffers::Offset<tflite::Buffer> table) {
    buffers_.push_back(table);
    return buffers_.size() - 1;
  }

  std::uint32_t buffer(const std::vector<std::uint8_t>& bytes) {
    return buffer(tflite::CreateBufferDirect(out, &bytes));
  }

  int zeros(const Ints& shape) {
    std::size_t bytes = sizeof(float);
    for (const int extent : shape) bytes *= extent;
    return tensor(shape, {}, tflite::TensorType::FLOAT32, buffer(std::vector<std::uint8_t>(bytes)));
  }

  template <class T>
  int constant(const Ints& shape, tflite::TensorType type, const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
    return tensor(shape, {}, type, buffer({bytes, bytes + sizeof(T) * values.size()}));
  }

  int integers(const Ints& values) {
    return constant({static_cast<int>(values.size())}, tflite::TensorType::INT32, values);
  }
  int scalar(int value) { return constant({}, tflite::TensorType::INT32, Ints{value}); }

  /// Gives the first output.
  template <class Table = void>
  int add(tflite::BuiltinOperator code, const Ints& inputs, const Ints& outputs,
          flatbuffers::Offset<Table> options = 0) {
    const auto old_code = static_cast<std::int8_t>(std::min(static_cast<int>(code), 127));
    codes_.push_back(
        tflite::CreateOperatorCode(out, old_code, 0, 1, old_code < 127 ? tflite::BuiltinOperator{} : code));
    operators_.push_back(tflite::CreateOperatorDirect(out, codes_.size() - 1, &inputs, &outputs,
                                                      tflite::OptionsTraits<Table>::enum_value,
                                                      options.Union()));
    return outputs.empty() ? -1 : outputs[0];
  }

  int add_custom(const char* name, const Ints& inputs, const Ints& outputs,
                 const std::vector<std::uint8_t>& options) {
    codes_.push_back(tflite::CreateOperatorCodeDirect(out, 0, name, 1, tflite::BuiltinOperator::CUSTOM));
    operators_.push_back(
        tflite::CreateOperatorDirect(out, codes_.size() - 1, &inputs, &outputs, {}, 0, &options));
    return outputs[0];
  }

  int add_composite(int subgraph, const Ints& inputs, const Ints& outputs) {
    codes_.push_back(
        tflite::CreateOperatorCode(out, 127, 0, 1, tflite::BuiltinOperator::STABLEHLO_COMPOSITE));
    operators_.push_back(tflite::CreateOperatorDirect(
        out, codes_.size() - 1, &inputs, &outputs, {}, 0, nullptr, 0, nullptr, nullptr, 0, 0,
        tflite::MoreOptions::CompositeOptions, tflite::CreateCompositeOptions(out, 0, subgraph).Union()));
    return outputs[0];
  }

  void end_subgraph(const Ints& inputs, const Ints& outputs) {
    subgraphs_.push_back(tflite::CreateSubGraphDirect(out, &tensors_, &inputs, &outputs, &operators_));
    tensors_.clear();
    operators_.clear();
  }

  /// Ends the last subgraph, and the file.
  std::string finish(const Ints& inputs, const Ints& outputs) {
    end_subgraph(inputs, outputs);
    tflite::FinishModelBuffer(out,
                              tflite::CreateModelDirect(out, 3, &codes_, &subgraphs_, nullptr, &buffers_));
    return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
  }

 private:
  std::vector<flatbuffers::Offset<tflite::Buffer>> buffers_{tflite::CreateBuffer(out)};
  std::vector<flatbuffers::Offset<tflite::Tensor>> tensors_;
  std::vector<flatbuffers::Offset<tflite::OperatorCode>> codes_;
  std::vector<flatbuffers::Offset<tflite::Operator>> operators_;
  std::vector<flatbuffers::Offset<tflite::SubGraph>> subgraphs_;
};

}  // namespace sluice::testing
