// Convolutions, pools, matrix products and batch normalization.

#include <cmath>
#include <utility>

#include "sluice/describe.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

constexpr std::int64_t largest_window = 1 << 20;

/// A window along one spatial axis.
struct Slide {
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t made = 0;  ///< Positions of the output.

  std::int64_t span() const { return (kernel - 1) * dilation + 1; }
};

using Slides = PerAxis<Slide>;

Integers sized_list(const Call& call, std::string_view attribute, std::size_t count, std::int64_t least) {
  Integers values = call.list(attribute).value_or(Integers{});
  if (values.empty()) values.assign(count, least);
  require(values.size() == count, "it needs ", count, " ", attribute, ", not ", values.size());
  for (const std::int64_t value : values) {
    require(value >= least && value <= largest_window, "its ", attribute, " are out of range");
  }
  return values;
}

Slides slides_of(const Call& call, const Integers& kernel) {
  const std::size_t count = kernel.size();
  require(count > 0 && call.input().rank() == count + 2, "its kernel has ", count,
          " axes, so its input needs ", count + 2);
  const Integers strides = sized_list(call, "strides", count, 1);
  const Integers dilations = sized_list(call, "dilations", count, 1);
  const Integers pads = sized_list(call, "pads", 2 * count, 0);
  Slides slides;
  for (std::size_t i = 0; i < count; ++i) {
    require(kernel[i] >= 1 && kernel[i] <= largest_window, "its kernel is out of range");
    slides.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[i + count]});
  }
  return slides;
}

void share_padding(const Call& call, std::int64_t total, Slide& slide) {
  total = std::max<std::int64_t>(total, 0);
  slide.before = call.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2;
  slide.after = total - slide.before;
}

bool pads_to_same(const Call& call) { return call.text("auto_pad", "").starts_with("SAME"); }

/// With `ceil_mode`, the last window may reach past the padding.
Slides forward_slides(const Call& call, const Integers& kernel) {
  Slides slides = slides_of(call, kernel);
  for (int i = 0; i < slides.size(); ++i) {
    Slide& slide = slides[i];
    const std::int64_t extent = call.input().shape[i + 2];
    if (pads_to_same(call))
      share_padding(call, slide.span() - 1 - floor_mod(extent - 1, slide.stride), slide);
    const std::int64_t room = extent + slide.before + slide.after - slide.span();
    slide.made = floor_div(room, slide.stride) + 1;
    const bool partial =
        floor_mod(room, slide.stride) > 0 && slide.made * slide.stride < extent + slide.before;
    if (partial && call.integer("ceil_mode", 0) != 0) ++slide.made;
    require(slide.made >= 1, "its window of ", slide.span(), " is larger than the ", room + slide.span(),
            " positions on axis ", i + 2);
  }
  return slides;
}

Slides backward_slides(const Call& call, const Integers& kernel) {
  Slides slides = slides_of(call, kernel);
  const Integers extra = sized_list(call, "output_padding", slides.size(), 0);
  const Integers sizes = call.list("output_shape").value_or(Integers{});
  require(sizes.empty() || sizes.size() >= slides.size(), "its output_shape has too few axes");
  for (int i = 0; i < slides.size(); ++i) {
    Slide& slide = slides[i];
    const std::int64_t extent = call.input().shape[i + 2];
    const std::int64_t full = (extent - 1) * slide.stride + slide.span();
    slide.made = full + extra[i] - slide.before - slide.after;
    if (pads_to_same(call)) slide.made = std::min(extent * slide.stride, full + extra[i]);
    if (!sizes.empty()) slide.made = sizes[sizes.size() - slides.size() + i];
    require(slide.made >= 1 && slide.made <= max_extent, "it makes ", slide.made, " positions on axis ",
            i + 2);
    if (pads_to_same(call) || !sizes.empty()) share_padding(call, full + extra[i] - slide.made, slide);
    slide.after = full - slide.before - slide.made;
  }
  return slides;
}

Window window_of(const Slides& slides) {
  Window window;
  for (int i = 0; i < slides.size(); ++i) {
    window.kernel[i] = slides[i].kernel;
    window.stride[i] = slides[i].stride;
    window.dilation[i] = slides[i].dilation;
    window.padding[i] = slides[i].before;
    window.padding[i + 2] = slides[i].after;
  }
  return window;
}

/// For windows that no operator of Sluice's has: those of three axes, and transposed ones in groups.
Value slide_opaque(const Call& call, Values inputs, const Slides& slides, std::int64_t channels,
                   bool backward) {
  const Frame frame = Frame::image(inputs[0].rank());
  Shape shape{inputs[0].shape[0], channels};
  Propagator image(frame.rank);
  image[0] = {0};
  if (inputs.size() == 1) image.back() = {frame.rank - 1};
  for (int axis = 1; const Slide& slide : slides) {
    shape.push_back(slide.made);
    const std::int64_t overlap = std::max<std::int64_t>(slide.span() - slide.stride, 0);
    image[axis] = backward ? AxisMap{axis, 1, slide.stride, slide.before - overlap, slide.before}
                           : AxisMap::window(axis, slide.kernel, slide.stride, slide.dilation, slide.before);
    ++axis;
  }
  inputs[0] = call.network.arranged(inputs[0], frame);
  std::vector<Propagator> propagators{image};
  for (int i = 1; i < inputs.size(); ++i) propagators.emplace_back(inputs[i].frame.rank);
  const Value result = call.network.emit({}, std::move(inputs), {frame, shape});
  call.network.last_part().propagators = std::move(propagators);
  return result;
}

/// Adds a part with weights. Between quantized tensors, a bias counts in units of their product.
Value filtered(Network& network, const Operator& op, Values inputs, const Outcome& outcome) {
  if (inputs.size() == 3) inputs[2] = network.plain(inputs[2]);
  const std::vector<float> scales = network.tensor(inputs[0]).quantization.scales;
  Quantization sums{network.tensor(inputs[1]).quantization.scales};
  if (inputs.size() == 3 && network.stays_quantized(inputs[0]) && scales.size() == 1 &&
      network.dequantized(inputs[1]) && network.tensor(inputs[2]).type == inputs[0].type &&
      inputs[2].rank() == 1 && (sums.scales.size() == 1 || sums.scales.size() == inputs[2].shape[0])) {
    for (float& scale : sums.scales) scale *= scales[0];
    sums.zero_points.resize(sums.scales.size());
    inputs[2] = network.quantize(inputs[2], DataType::int32, sums);
    inputs[2].type = inputs[0].type;
  }
  return network.emit(op, std::move(inputs), outcome);
}

Values convolve(const Call& call) {
  Network& network = call.network;
  const bool backward = call.node.type == "ConvTranspose";
  const bool integers = call.node.type == "ConvInteger";
  Values inputs{call.input(), call.input(1)};
  if (call.has(2) && !integers) inputs.push_back(call.input(2));
  const Shape weights = inputs[1].shape;
  require(weights.size() >= 3, "its weights need at least 3 axes");
  const Slides slides =
      (backward ? backward_slides : forward_slides)(call, {weights.begin() + 2, weights.end()});
  const std::int64_t groups = call.integer("group", 1);
  const std::int64_t depth = inputs[0].shape[1];
  require(groups >= 1 && groups <= largest_window, "it has ", groups, " groups");
  const std::int64_t read = backward ? weights[0] : weights[1] * groups;
  require(read == depth, "its weights read ", read, " channels, but its input has ", depth);
  if (slides.size() > 2 || (backward && groups > 1)) {
    return {slide_opaque(call, inputs, slides, backward ? weights[1] * groups : weights[0], backward)};
  }
  const bool depthwise = !backward && groups > 1 && groups == depth;
  const Frame frame = Frame::image(inputs[0].rank());
  Frame weight_frame = frame;
  if (backward || depthwise) std::swap(weight_frame.axes[0], weight_frame.axes[1]);
  inputs[0] = network.arranged(inputs[0], frame);
  inputs[1] = network.arranged(inputs[1], weight_frame);
  const Operator op{.kind = backward    ? Op::transposed_conv2d
                            : depthwise ? Op::depthwise_conv2d
                                        : Op::conv2d,
                    .window = window_of(slides),
                    .groups = depthwise ? 1 : groups};
  return {filtered(network, op, inputs, {frame, {}, integers ? DataType::int32 : inputs[0].type})};
}

Values pool(const Call& call) {
  Network& network = call.network;
  Slides slides = forward_slides(call, call.required_list("kernel_shape"));
  Value x = call.input();
  const Frame frame = Frame::image(x.rank());
  if (call.node.outputs.size() > 1 && call.node.outputs[1] != absent) {
    Shape shape{x.shape[0], x.shape[1]};
    for (const Slide& slide : slides) shape.push_back(slide.made);
    return call.whole({{shape, x.type}, {shape, DataType::int64}});
  }
  if (slides.size() > 2) return {slide_opaque(call, {x}, slides, x.shape[1], false)};
  x = network.arranged(x, frame);
  const bool has_padding =
      std::ranges::any_of(slides, [](const Slide& slide) { return slide.before + slide.after > 0; });
  if (has_padding && call.integer("count_include_pad", 0) != 0) {
    Shape before{0, 0};
    Shape after{0, 0};
    for (Slide& slide : slides) {
      before.push_back(std::exchange(slide.before, 0));
      after.push_back(std::exchange(slide.after, 0));
    }
    x = padded(network, x, before, after, 0);
  }
  for (int axis = 2; Slide & slide : slides) {
    slide.after = std::max(slide.after,
                           (slide.made - 1) * slide.stride + slide.span() - slide.before - x.shape[axis++]);
  }
  const Operator op{.kind = call.node.type == "MaxPool" ? Op::max_pool : Op::average_pool,
                    .window = window_of(slides)};
  return {network.emit(op, {x}, {.frame = frame, .stand_in = call.node.type == "LpPool"})};
}

/// The elements in the order in which they are stored, as rows.
Value flat(Network& network, const Value& value, const Shape& shape) {
  return network.emit({Op::reshape}, {value}, {Frame::plain(2), shape});
}

/// `weights` is outputs by inputs.
Value connected(Network& network, Value x, Value weights, const std::optional<Value>& bias, DataType type) {
  require(x.rank() > 0 && x.shape.back() == weights.shape[1], "its weights read rows of ", weights.shape[1]);
  weights = network.plain(weights);
  const std::optional<Value> source = unreshaped(network, x);
  if (source && x.rank() == 2 && source->shape[0] == x.shape[0] && source->frame.tight().axes[0] == 0) {
    Shape cube = source->shape;
    cube[0] = weights.shape[0];
    weights = flat(network, network.ordered(reshaped(network, weights, cube), source->frame), weights.shape);
    x = flat(network, *source, x.shape);
  }
  if (x.frame.axes.back() != x.frame.rank - 1) x = network.plain(x);
  Values inputs{x, weights};
  if (bias) inputs.push_back(*bias);
  return filtered(network, {Op::fully_connected}, inputs, {x.frame, {}, type});
}

Values matmul(const Call& call) {
  const DataType type = call.node.type == "MatMulInteger" ? DataType::int32 : call.input().type;
  return {multiplied(call.network, call.input(), call.input(1), type)};
}

Values gemm(const Call& call) {
  Network& network = call.network;
  const bool turned = call.integer("transA", 0) != 0;
  require(call.input(1).rank() == 2 && (!turned || call.input().rank() == 2), "it needs two matrices");
  const Value left = turned ? transposed(call.input(), {1, 0}) : call.input();
  const Value right = call.integer("transB", 0) != 0 ? transposed(call.input(1), {1, 0}) : call.input(1);
  const float alpha = call.real("alpha", 1);
  const float beta = call.real("beta", 1);
  if (alpha == 1 && beta == 1 && network.is_constant(right) && call.has(2) &&
      network.is_constant(call.input(2)) && call.input(2).shape == Shape{right.shape[1]}) {
    return {connected(network, left, transposed(right, {1, 0}), call.input(2), left.type)};
  }
  const Value product = times(network, multiplied(network, left, right, left.type), alpha);
  return {call.has(2) ? combined(network, {Op::add}, {product, times(network, call.input(2), beta)})
                      : product};
}

/// Weights of one tap, each of which takes the whole of 8 bits unless its bias would then overflow.
Value quantized_taps(Network& network, const Value& taps, const Value& bias, float input_scale) {
  const std::optional<Numbers> values = network.numbers(taps);
  const std::optional<Numbers> shifts = network.numbers(bias);
  Quantization coding{std::vector<float>(values && shifts ? values->size() : 1), {}, taps.rank() - 1};
  for (std::size_t i = 0; values && shifts && i < values->size(); ++i) {
    const double least = std::abs((*shifts)[i]) / input_scale * 0x1p-30;
    coding.scales[i] = static_cast<float>(std::max({std::abs((*values)[i]) / 127, least, 1e-12}));
  }
  coding.zero_points.resize(coding.scales.size());
  Value result = network.quantize(taps, DataType::int8, coding);
  result.type = taps.type;
  return result;
}

/// Joins the filter before it, or else is a depthwise filter of one tap, which what follows can join.
Values batch_normalization(const Call& call) {
  Network& network = call.network;
  if (call.integer("training_mode", 0) != 0) throw Unresolved("it is in training mode");
  const Value& x = call.input();
  require(x.rank() >= 2, "its input has no channels");
  for (int i = 1; i < 5; ++i)
    require(call.input(i).shape == Shape{x.shape[1]}, "input ", i, " needs a number per channel");
  const auto apply = [&](Op kind, const Values& inputs) { return combined(network, {kind}, inputs); };
  const Value epsilon = network.constant({call.real("epsilon", 1e-5F)}, {}, call.input(4).type);
  const Value scale =
      apply(Op::div, {call.input(1), apply(Op::sqrt, {apply(Op::add, {call.input(4), epsilon})})});
  const Value shift = apply(Op::sub, {call.input(2), apply(Op::mul, {call.input(3), scale})});
  const auto shifted = [&](const Value& value) {
    return apply(Op::add, {value, per_channel(network, shift, x.rank())});
  };
  const Value scales = per_channel(network, scale, x.rank());
  if (fold_into_filter(network, Op::mul, x, scales)) return {shifted(x)};
  const Frame frame = Frame::image(x.rank());
  if (frame.rank != 4 || !network.is_constant(shift) || network.is_constant(x))
    return {shifted(apply(Op::mul, {x, scales}))};
  Value taps = reshaped(network, scale, {1, 1, 1, x.shape[1]});
  if (network.stays_quantized(x))
    taps = quantized_taps(network, taps, shift, network.tensor(x).quantization.scales[0]);
  return {filtered(network, {Op::depthwise_conv2d}, {network.arranged(x, frame), taps, shift}, {frame})};
}

}  // namespace

Value multiplied(Network& network, Value left, Value right, DataType type) {
  require(left.rank() > 0 && right.rank() > 0, "it cannot multiply scalars");
  if (right.rank() == 1) {
    const Value column = multiplied(network, left, reshaped(network, right, {right.shape[0], 1}), type);
    return squeezed(column, {column.rank() - 1});
  }
  if (right.rank() == 2 && network.is_constant(right))
    return connected(network, left, transposed(right, {1, 0}), {}, type);
  if (left.rank() == 1) {
    const Value row = multiplied(network, reshaped(network, left, {1, left.shape[0]}), right, type);
    return squeezed(row, {row.rank() - 2});
  }
  Operator op{Op::batch_matmul};
  Values inputs{left, right};
  for (int side = 0; side < 2; ++side) {
    const int rank = inputs[side].rank();
    Frame frame = Frame::plain(rank);
    if (inputs[side].frame.axes[rank - 2] > inputs[side].frame.axes[rank - 1]) {
      std::swap(frame.axes[rank - 2], frame.axes[rank - 1]);
      op.axes.push_back(side);
    }
    // Spare axes go before any transpose, where the reshape can join the move that left them.
    inputs[side] = network.arranged(network.arranged(inputs[side], inputs[side].frame.tight()), frame);
  }
  return network.emit(op, inputs, {Frame::plain(std::max(left.rank(), right.rank())), {}, type});
}

Value times(Network& network, const Value& value, float factor) {
  return factor == 1 ? value
                     : combined(network, {Op::mul}, {value, network.constant({factor}, {}, value.type)});
}

Value per_channel(Network& network, const Value& vector, int rank) {
  Shape shape(rank - 1, 1);
  shape[0] = volume(vector.shape);
  return reshaped(network, vector, shape);
}

bool fold_into_filter(Network& network, Op kind, const Value& x, const Value& constant) {
  const bool scales = kind == Op::mul || kind == Op::div;
  const Part* part = network.producer(x);
  if ((!scales && kind != Op::add && kind != Op::sub) || !x.exclusive || !part ||
      !network.is_constant(constant))
    return false;
  const Op filter = part->op.kind;
  std::vector<TensorId> inputs = part->inputs;
  const auto is_real = [&](TensorId id) {
    const Value operand = network.stored(id);
    return operand.type == x.type && (id == inputs[0] || network.is_constant(operand));
  };
  const bool weighted = filter == Op::conv2d || filter == Op::depthwise_conv2d ||
                        filter == Op::transposed_conv2d || filter == Op::fully_connected;
  const bool floats =
      x.type == DataType::float32 || x.type == DataType::float16 || x.type == DataType::bfloat16;
  if (!weighted || !floats || network.dequantized(x) || !std::ranges::all_of(inputs, is_real)) return false;
  const std::int64_t channels = network.tensor(x).shape.back();
  const std::int64_t count = volume(constant.shape);
  if (count != x.frame.last(constant.rank()).place(constant.shape).back()) return false;

  const Value vector = reshaped(network, constant, {count});
  if (scales) {
    const Value weights = network.stored(inputs[1]);
    Shape shape(weights.rank(), 1);
    (filter == Op::depthwise_conv2d ? shape.back() : shape.front()) = count;
    inputs[1] = combined(network, {kind}, {weights, reshaped(network, vector, shape)}).id;
  } else if (inputs.size() == 2) {
    inputs.push_back(
        network.constant(Numbers(network.affords({channels}) ? channels : 0), {channels}, x.type).id);
  }
  if (inputs.size() == 3) {
    inputs[2] =
        combined(network, {kind}, {reshaped(network, network.stored(inputs[2]), {channels}), vector}).id;
  }
  network.rewire(x, std::move(inputs));
  return true;
}

Rules filter_rules() {
  return {{{"Conv", "ConvInteger", "ConvTranspose"}, convolve},
          {{"MaxPool", "AveragePool", "LpPool"}, pool},
          {{"MatMul", "MatMulInteger"}, matmul},
          {{"Gemm"}, gemm},
          {{"BatchNormalization"}, batch_normalization}};
}

}  // namespace sluice::from_onnx
