#pragma once

#include <map>
#include <memory>

#include "tools/onnx/document.h"
#include "tools/onnx/frame.h"
#include "tools/onnx/numbers.h"

namespace sluice::from_onnx {

/// One of ONNX's values: a way of looking at a tensor. Transposing, squeezing and dequantizing change only
/// the look, and make parts only if a later operator needs the tensor otherwise.
struct Value {
  TensorId id = -1;
  Shape shape;  ///< As ONNX sees it.
  Frame frame;
  DataType type = DataType::float32;  ///< As ONNX sees it. If the tensor's differs, that is quantized.
  bool exclusive = false;             ///< Nothing else looks at the tensor, so its part may still change.
  /// What a reshape read, if it had to reorder it. The next operator may do without that; see `unreshaped`.
  std::shared_ptr<const Value> reordered;

  int rank() const { return static_cast<int>(shape.size()); }
};

using Values = std::vector<Value>;

/// What an operator makes.
struct Outcome {
  Frame frame;
  std::optional<Shape> shape;    ///< As ONNX sees it. Inferred if left out.
  std::optional<DataType> type;  ///< The first input's if left out.
  bool stand_in = false;         ///< The part is opaque, and only reads its inputs as this operator would.
};

/// The graph that is being built. A part whose inputs are all constant is worked out and leaves no trace.
class Network {
 public:
  /// Without `weights`, only constants small enough to decide a shape are worked out.
  explicit Network(bool weights) : weights_(weights) {}

  /// Parts from now on belong to this node. If `quantized`, all that reads its result quantizes it.
  void begin_node(const Node& node, bool quantized);
  /// Names the value's tensor, if this node made it.
  void name(const Value& value, const std::string& name);

  Value declare(Tensor tensor, const Frame& frame);
  Value constant(const Numbers& numbers, const Shape& shape, DataType type);
  /// Whether a constant of this shape is worth working out.
  bool affords(const Shape& shape);

  /// Adds a part. Its attributes are in terms of stored axes. An opaque one runs whole, until it is given
  /// propagators.
  Value emit(Operator op, Values inputs, const Outcome& outcome);
  Values emit_many(Operator op, Values inputs, std::span<const Outcome> outcomes);
  /// The value with its axes in the order of `frame`, though the spare axes may lie elsewhere.
  Value ordered(const Value& value, const Frame& frame);
  /// The value stored in exactly this frame.
  Value arranged(const Value& value, const Frame& frame);
  Value plain(const Value& value) { return arranged(value, Frame::plain(value.rank())); }

  Value quantize(const Value& value, DataType type, const Quantization& quantization);
  Value dequantize(const Value& value, DataType type, const Quantization& quantization);
  /// The value stored as the type that ONNX sees.
  Value real(const Value& value);
  bool dequantized(const Value& value) const { return value.type != tensor(value).type; }
  /// Whether this node's parts will read the value's integers.
  bool stays_quantized(const Value& value) const {
    return quantized_ && dequantized(value) && !is_constant(value);
  }

  /// Null for inputs and constants.
  Part* producer(const Value& value);
  /// Gives the value's part other inputs, of the same kinds.
  void rewire(const Value& value, std::vector<TensorId> inputs);
  Part& last_part() { return graph_.parts.back(); }
  void describe_last_as_elementwise();

  const Tensor& tensor(const Value& value) const { return graph_.tensors[value.id]; }
  bool is_constant(const Value& value) const { return tensor(value).role == Role::constant; }
  /// The tensor as it is stored.
  Value stored(TensorId id) const;
  /// In ONNX's order, if they are known.
  std::optional<Numbers> numbers(const Value& value);

  /// Makes sure that a tensor of this name and of the value's type and rank is in the graph.
  TensorId expose(const Value& value, const std::string& name);
  /// Keeps the value's part, even if only its shape is used.
  void retain(const Value& value) { facts_[value.id].retained = true; }
  /// Drops all that no exposed or retained tensor needs.
  Graph finish(std::vector<TensorId> inputs, std::vector<TensorId> outputs) &&;

 private:
  struct Facts {
    PartId producer = Uses::none;
    bool read = false;
    bool exposed = false;
    bool retained = false;
    bool awaits_encoding = false;  ///< Its part reads integers, and will write what QuantizeLinear says.
    TensorId real = -1;            ///< Its dequantized twin.
  };

  TensorId add_tensor(Tensor tensor);
  void add_part(Part part, bool stand_in);
  Value recode(const Value& value, Op kind, DataType type, const Quantization& quantization);
  void set_encoding(TensorId id, DataType type, const Quantization& quantization);
  /// How the result is quantized, if the operator only picks from its inputs' elements.
  std::optional<Quantization> passed_on(const Operator& op, const Values& inputs, const Shape& shape) const;

  Graph graph_;
  std::vector<Facts> facts_;
  std::map<std::pair<TensorId, PerAxis<int>>, TensorId> transposed_;
  bool weights_;
  std::int64_t folded_elements_ = 0;

  const Node* node_ = nullptr;
  bool quantized_ = false;
  int node_parts_ = 0;
  std::vector<TensorId> node_tensors_;  ///< Those that the node has made or changed.
};

}  // namespace sluice::from_onnx
