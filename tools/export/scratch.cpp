#include "tools/export/scratch.h"

namespace sluice::tflite {
namespace {

/// An operator's tensors. One that is missing reads as an empty one.
class Operands {
 public:
  Operands(File& file, const SubGraph& subgraph, const Operator& op)
      : file_(file),
        subgraph_(subgraph),
        inputs_(file.tensor_ids(subgraph, op.inputs(), true)),
        outputs_(file.tensor_ids(subgraph, op.outputs(), true)) {}

  std::int64_t count() const { return std::ssize(inputs_); }
  sluice::Tensor input(int index) const { return at(inputs_, index); }
  sluice::Tensor output() const { return at(outputs_, 0); }

  bool has_int4(int index) const {
    return has(inputs_, index) && subgraph_.tensors()->Get(inputs_[index])->type() == TensorType::INT4;
  }

 private:
  static bool has(const std::vector<TensorId>& ids, int index) {
    return index < ids.size() && ids[index] >= 0;
  }

  sluice::Tensor at(const std::vector<TensorId>& ids, int index) const {
    return has(ids, index) ? file_.tensor(subgraph_, ids[index]) : sluice::Tensor{.shape = {0}};
  }

  File& file_;
  const SubGraph& subgraph_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
};

Bytes buffer(std::int64_t elements, Bytes width) { return round_up(elements * width, micro_alignment); }

Bytes per_element(const sluice::Tensor& tensor, Bytes width) { return buffer(volume(tensor.shape), width); }

Bytes per_axis(const sluice::Tensor& tensor) { return buffer(std::ssize(tensor.shape), 4); }

bool is_float(const sluice::Tensor& tensor) { return tensor.type == DataType::float32; }

Bytes for_reduction(const Operands& op, bool sums) {
  const Bytes accumulators = sums && !is_float(op.input(0)) ? per_element(op.output(), 4) : 0;
  return accumulators + per_axis(op.input(0)) + per_element(op.input(1), 4);
}

Bytes for_svdf(const Operands& op) {
  const auto rows = [&](int index) { return op.input(index).shape.empty() ? 0 : op.input(index).shape[0]; };
  const Bytes filters = buffer(std::min(rows(0) * rows(1), max_tensor_bytes), 4);
  return filters + (is_float(op.input(0)) ? 0 : per_element(op.output(), 4));
}

Bytes for_transposed_convolution(const Operands& op) {
  const sluice::Tensor bias = op.input(3);
  if (op.input(2).type == DataType::int8) return per_element(op.output(), 4);
  if (op.input(2).type != DataType::int16) return 0;
  return per_element(op.output(), 8) + (bias.type == DataType::int16 ? per_element(bias, 8) : 0);
}

Bytes for_lstm(const Operands& op) {
  const sluice::Tensor cell_state = op.input(19);
  return 4 * per_element(cell_state, element_bytes(cell_state.type));
}

Bytes for_detector(const Operands& op, std::int64_t detections) {
  const Shape scores = op.input(1).shape;
  if (scores.size() != 3 || detections < 0) return 0;
  const std::int64_t boxes = scores[1];
  const auto per_box = [&](std::int64_t words) {
    return buffer(std::min(boxes * words, max_tensor_bytes), 4);
  };
  return buffer(boxes, 1) + per_box(4) + per_box(scores[2]) + 3 * per_box(1) + 3 * per_box(detections) +
         per_box(std::max(scores[2], detections)) + per_box(std::min(boxes, detections));
}

}  // namespace

Bytes kernel_scratch(File& file, const SubGraph& subgraph, const Operator& op) {
  using enum BuiltinOperator;
  const Operands operands(file, subgraph, op);
  switch (builtin_code(file.code(op))) {
    case CONV_2D:
    case DEPTHWISE_CONV_2D:
    case FULLY_CONNECTED:
      return operands.has_int4(1) ? per_element(operands.input(1), 1) : 0;
    case MEAN:
    case SUM:
      return for_reduction(operands, true);
    case REDUCE_MAX:
    case REDUCE_MIN:
    case REDUCE_ALL:
      return for_reduction(operands, false);
    case ADD_N:
      return buffer(operands.count(), 8);  // Pointers, as wide as on any host.
    case MIRROR_PAD:
      return 2 * per_axis(operands.input(0));
    case SVDF:
      return for_svdf(operands);
    case TRANSPOSE_CONV:
      return for_transposed_convolution(operands);
    case UNIDIRECTIONAL_SEQUENCE_LSTM:
      return for_lstm(operands);
    case CUSTOM:
      if (file.name(op) != "TFLite_Detection_PostProcess") return 0;
      return for_detector(operands, custom_option(op, "max_detections").value_or(0));
    default:
      return 0;
  }
}

}  // namespace sluice::tflite
