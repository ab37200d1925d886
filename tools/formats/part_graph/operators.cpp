// Reads parts that have only an operator and attributes.

#include <boost/algorithm/string/case_conv.hpp>

#include "tools/formats/part_graph/pieces.h"

namespace sluice::part_graph {
namespace {

/// A part's "attrs", which may be left out.
class Attributes {
 public:
  explicit Attributes(const JsonValue& part) : part_(part), object_(part.find("attrs")) {}

  std::optional<JsonValue> find(std::string_view key) const {
    return object_ ? object_->find(key) : std::nullopt;
  }

  JsonValue operator[](std::string_view key) const {
    if (!find(key)) part_.reject("its attribute \"", key, "\" is missing");
    return *find(key);
  }

  /// {height, width}, or one number for both.
  void read_pair(std::string_view key, std::array<std::int64_t, 2>& pair) const {
    const auto value = find(key);
    if (!value) return;
    const Shape given = value->is_number() ? Shape(2, value->integer(1)) : read_shape(*value, 1);
    if (given.size() != 2) value->reject("expected a number, or [height, width]");
    pair = {given[0], given[1]};
  }

  Padding padding() const {
    const auto value = find("padding");
    return value && value->is_text() && value->one_of({"same", "valid"}) == 0 ? Padding::same
                                                                              : Padding::given;
  }

  bool flag(std::string_view key, bool otherwise) const {
    return find(key) ? find(key)->boolean() : otherwise;
  }

  void check_keys() const {
    if (!object_) return;
    object_->allow_keys({"activation", "after",   "alpha",    "axes",     "axis",   "before",
                         "begin",      "bias",    "channels", "dilation", "groups", "keep_axes",
                         "kernel",     "padding", "sampling", "shape",    "size",   "sizes",
                         "source",     "step",    "stride",   "type",     "upscale"});
  }

 private:
  const JsonValue& part_;
  std::optional<JsonValue> object_;
};

Op kind_of(std::string name, const Attributes& attributes) {
  boost::algorithm::to_lower(name, std::locale::classic());
  if (name == "depthwise") return Op::depthwise_conv2d;
  if (name == "identity") return Op::clamp;
  if (name == "pool") {
    const auto upscale = attributes.find("upscale");
    if (upscale && upscale->one_of({"none", "nearest", "zeros"}) > 0) return Op::resize_nearest;
    const auto type = attributes.find("type");
    return type && boost::algorithm::to_lower_copy(type->text()) == "max" ? Op::max_pool : Op::average_pool;
  }
  for (int kind = 0; kind <= static_cast<int>(Op::gather); ++kind) {
    if (name == to_string(static_cast<Op>(kind))) return static_cast<Op>(kind);
  }
  return Op::opaque;
}

Window read_window(const Attributes& attributes) {
  Window window;
  attributes.read_pair("kernel", window.kernel);
  attributes.read_pair("stride", window.stride);
  attributes.read_pair("dilation", window.dilation);
  const auto padding = attributes.find("padding");
  if (!padding || padding->is_text()) return window;
  const Shape given =
      padding->is_number() ? Shape(4, padding->integer(0)) : read_shape(*padding, -max_extent);
  if (given.size() != 4) padding->reject("expected same, valid, a number, or [top, left, bottom, right]");
  std::copy(given.begin(), given.end(), window.padding.begin());
  return window;
}

Activation read_activation(const JsonValue& value) {
  if (value.is_text()) {
    // TVM's names from "clip" on do not say what the limits are, and planning does not need them.
    const int index = value.one_of({"none", "relu", "relu6", "clip", "lut", "tanh", "sigmoid"});
    return index == 1 ? relu : index == 2 ? relu6 : Activation{};
  }
  const std::vector<JsonValue> limits = value.items();
  if (limits.size() != 2) value.reject("expected a name, or [low, high]");
  return {static_cast<float>(limits[0].number()), static_cast<float>(limits[1].number())};
}

void add_weighted(Operator op, const Attributes& attributes, std::vector<TensorId> inputs,
                  const std::optional<Shape>& declared, Builder& net) {
  if (inputs.size() > 1) {
    if (op.kind == Op::depthwise_conv2d)
      net.tensor(inputs[1]).shape = depthwise_weights(net.shape(inputs[1]));
    const Shape weights = net.shape(inputs[1]);
    if (weights.size() == 4 && !attributes.find("kernel")) op.window.kernel = {weights[1], weights[2]};
    if (attributes.padding() == Padding::same) {
      op.window = op.kind == Op::transposed_conv2d ? same_transposed_padding(op.window)
                                                   : same_padding(op.window, net.shape(inputs[0]));
    }
    net.apply(op, std::move(inputs));
    return;
  }
  Convolution convolution{0,         op.window,     attributes.padding(),
                          op.groups, op.activation, attributes.flag("bias", true)};
  if (declared && !declared->empty() && !attributes.find("channels")) {
    convolution.channels = declared->back();
  } else if (op.kind != Op::depthwise_conv2d || attributes.find("channels")) {
    convolution.channels = attributes["channels"].integer(1, max_extent);
  }
  if (op.kind == Op::conv2d) net.conv2d(inputs[0], convolution);
  if (op.kind == Op::depthwise_conv2d) net.depthwise_conv2d(inputs[0], convolution);
  if (op.kind == Op::transposed_conv2d) net.transposed_conv2d(inputs[0], convolution);
  if (op.kind == Op::fully_connected) net.fully_connected(inputs[0], convolution.channels, op.activation);
}

void add_resize(const Operator& op, const Attributes& attributes, TensorId image, std::optional<Shape> size,
                Builder& net) {
  if (size && !attributes.find("size")) {
    net.apply(op, {image}, {size});
    return;
  }
  size = read_shape(attributes["size"], 1);
  if (size->size() != 2) attributes["size"].reject("expected [height, width]");
  net.resize(op.kind, image, (*size)[0], (*size)[1], op.sampling);
}

void add_split(const Operator& op, const Attributes& attributes, TensorId input,
               const std::vector<std::optional<Shape>>& declared, Builder& net) {
  const Shape whole = net.shape(input);
  if (op.axes.size() != 1 || op.axes[0] < 0 || op.axes[0] >= whole.size()) {
    throw InputError("a split needs one axis of its input");
  }
  const int axis = op.axes[0];
  std::vector<std::int64_t> sizes;
  if (const auto given = attributes.find("sizes")) {
    for (const JsonValue& size : given->items()) sizes.push_back(size.integer(0, max_extent));
  } else {
    for (const std::optional<Shape>& shape : declared) {
      sizes.push_back(shape && axis < shape->size() ? (*shape)[axis] : whole[axis] / std::ssize(declared));
    }
  }
  net.split(input, axis, sizes);
}

}  // namespace

Shape depthwise_weights(Shape stored) {
  if (stored.size() == 4 && stored[3] == 1) std::swap(stored[0], stored[3]);
  return stored;
}

Operator read_operator(const JsonValue& source) {
  const Attributes attributes(source);
  Operator op;
  if (const auto name = source.find("op")) op.name = name->text();
  op.kind = kind_of(op.name, attributes);
  if (op.kind == Op::opaque) return op;
  op.window = read_window(attributes);
  if (op.kind == Op::softmax) op.alpha = 1;
  if (const auto value = attributes.find("groups")) op.groups = value->integer(1);
  if (const auto value = attributes.find("activation")) op.activation = read_activation(*value);
  if (const auto value = attributes.find("alpha")) op.alpha = static_cast<float>(value->number());
  if (const auto value = attributes.find("axis"))
    op.axes = {static_cast<int>(value->integer(-max_rank, max_rank))};
  if (const auto value = attributes.find("axes")) {
    op.axes.clear();
    for (const std::int64_t axis : read_shape(*value, -max_rank)) {
      op.axes.push_back(static_cast<int>(std::min<std::int64_t>(axis, max_rank)));
    }
  }
  if (const auto value = attributes.find("sampling")) {
    op.sampling = static_cast<Sampling>(value->one_of({"asymmetric", "align_corners", "half_pixel"}));
  }
  return op;
}

void add_operator(const JsonValue& source, Operator op, std::vector<TensorId> inputs,
                  const std::vector<std::optional<Shape>>& declared, Builder& net) {
  const Attributes attributes(source);
  attributes.check_keys();
  if (inputs.empty()) source.reject("it has no input");
  const TensorId input = inputs[0];
  const int rank = static_cast<int>(net.shape(input).size());
  for (int& axis : op.axes) axis += axis < 0 && axis >= -rank ? rank : 0;
  const auto output_shape = [&] {
    return declared[0] && !attributes.find("shape") ? *declared[0] : read_shape(attributes["shape"]);
  };
  const std::size_t given = inputs.size();
  switch (op.kind) {
    case Op::conv2d:
    case Op::depthwise_conv2d:
    case Op::transposed_conv2d:
    case Op::fully_connected:
      return add_weighted(op, attributes, std::move(inputs), declared[0], net);
    case Op::resize_nearest:
    case Op::resize_bilinear:
      add_resize(op, attributes, input, declared[0], net);
      break;
    case Op::mean:
    case Op::sum:
    case Op::reduce_max:
    case Op::arg_max:
      if (op.axes.empty()) source.reject("its attribute \"axes\" is missing");
      net.reduce(op.kind, input, op.axes, attributes.flag("keep_axes", true));
      break;
    case Op::pad:
      net.pad(input, read_shape(attributes["before"]), read_shape(attributes["after"]));
      net.last_part().op.alpha = op.alpha;
      break;
    case Op::slice:
      net.slice(input, read_shape(attributes["begin"]), output_shape(),
                attributes.find("step") ? read_shape(attributes["step"], -max_extent) : Shape{});
      break;
    case Op::split:
      add_split(op, attributes, input, declared, net);
      break;
    case Op::reshape:
      net.reshape(input, output_shape());
      break;
    default:
      if (op.kind == Op::softmax && op.axes.empty()) op.axes = {rank - 1};
      if (attributes.padding() == Padding::same) op.window = same_padding(op.window, net.shape(input));
      net.apply(op, std::move(inputs));
  }
  if (net.last_part().inputs.size() != given) source.reject(op.name, " takes one input, not ", given);
}

}  // namespace sluice::part_graph
