// Operators that sum over axes, or scale by such a sum.

#include <utility>

#include "sluice/describe.h"
#include "sluice/strided.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

Value reduced(const Call& call, Op kind, const PerAxis<int>& axes, Outcome outcome) {
  const Value& x = call.input();
  outcome.frame = x.frame;
  return call.network.emit({.kind = kind, .axes = x.frame.place_axes(axes)}, {x}, outcome);
}

Values reduce(const Call& call) {
  const Value& x = call.input();
  const std::string& type = call.node.type;
  PerAxis<int> axes = axes_within(call.list("axes", 1).value_or(Integers{}), x.rank());
  if (axes.empty() && call.integer("noop_with_empty_axes", 0) == 0) axes = axes_from(0, x.rank());
  const bool simple = type == "ReduceMean" || type == "ReduceSum" || type == "ReduceMax";
  if (axes.empty())
    return simple || type == "ReduceMin" || type == "ReduceProd" ? Values{x}
                                                                 : call.whole({{x.shape, x.type}});
  const Op kind = type == "ReduceMean"                         ? Op::mean
                  : type == "ReduceMax" || type == "ReduceMin" ? Op::reduce_max
                                                               : Op::sum;
  const Value result = reduced(call, kind, axes, {.stand_in = !simple});
  return {call.integer("keepdims", 1) != 0 ? result : squeezed(result, axes)};
}

Values global_pool(const Call& call) {
  require(call.input().rank() >= 3, "its input has no spatial axes");
  const Op kind = call.node.type == "GlobalMaxPool" ? Op::reduce_max : Op::mean;
  return {
      reduced(call, kind, axes_from(2, call.input().rank()), {.stand_in = call.node.type == "GlobalLpPool"})};
}

Values arg_extreme(const Call& call) {
  const PerAxis<int> axes{call.axis(call.input().rank(), 0)};
  const bool other = call.node.type == "ArgMin" || call.integer("select_last_index", 0) != 0;
  const Value result = reduced(call, Op::arg_max, axes, {.type = DataType::int64, .stand_in = other});
  return {call.integer("keepdims", 1) != 0 ? result : squeezed(result, axes)};
}

Value running_totals(const Call& call, Numbers terms, int axis) {
  const Value& x = call.input();
  const bool product = call.node.type == "CumProd";
  const bool exclusive = call.integer("exclusive", 0) != 0;
  const bool backward = call.integer("reverse", 0) != 0;
  const std::int64_t pitch = row_major_strides(x.shape)[axis];
  const std::int64_t extent = x.shape[axis];
  for (std::int64_t first = 0; first < std::ssize(terms); ++first) {
    double total = product ? 1 : 0;
    for (std::int64_t i = 0; i < extent && first / pitch % extent == 0; ++i) {
      double& term = terms[first + (backward ? extent - 1 - i : i) * pitch];
      const double before = std::exchange(total, product ? total * term : total + term);
      term = exclusive ? before : total;
    }
  }
  return call.network.constant(terms, x.shape, x.type);
}

/// Softmax, and what reads its input as softmax does.
Values along_axis(const Call& call) {
  const Value& x = call.input();
  const std::string& type = call.node.type;
  PerAxis<int> axes;
  if (type.starts_with("Cum")) {
    axes = {axis_within(to_integer(call.scalar(1)), x.rank())};
    if (const auto terms = known_numbers(call, x.shape)) return {running_totals(call, (*terms)[0], axes[0])};
  } else if (type == "LpNormalization" || call.integer("opset", call.opset) >= 13) {
    axes = {call.axis(x.rank(), -1)};
  } else {
    axes = axes_from(call.axis(x.rank(), 1), x.rank());
    while (axes.size() > 1 && x.shape[axes.back()] == 1) axes.pop_back();
  }
  const Operator op{.kind = Op::softmax, .axes = x.frame.place_axes(axes), .alpha = 1};
  return {call.network.emit(op, {x}, {.frame = x.frame, .stand_in = type != "Softmax"})};
}

/// `inputs` are x, and perhaps a scale and a bias.
Value normalized(const Call& call, Values inputs, const PerAxis<int>& axes, bool stand_in = false,
                 float epsilon = 1e-5F) {
  const Frame frame = inputs[0].frame;
  for (Value& input : inputs) {
    require(input.rank() <= inputs[0].rank(), "its scale or bias has too many axes");
    if (&input != inputs.data()) input = call.network.real(input);
    input = call.network.arranged(input, frame.last(input.rank()));
  }
  const Operator op{
      .kind = Op::normalize, .axes = frame.place_axes(axes), .alpha = call.real("epsilon", epsilon)};
  return call.network.emit(op, std::move(inputs), {.frame = frame, .stand_in = stand_in});
}

Values layer_normalization(const Call& call) {
  const int rank = call.input().rank();
  call.input(1);
  return {normalized(call, call.present(), axes_from(call.axis(rank, -1), rank),
                     call.node.type != "LayerNormalization")};
}

/// The fourth result is the sum that it normalizes.
Values skip_normalization(const Call& call) {
  Network& network = call.network;
  const bool centred = call.node.type.ends_with("SkipLayerNormalization");
  const int bias = centred ? 4 : 3;
  Value x = call.input();
  require(x.rank() >= 1, "its input is a scalar");
  if (call.has(bias)) x = combined(network, {Op::add}, {x, call.input(bias)});
  Value sum = combined(network, {Op::add}, {x, call.input(1)});
  sum.exclusive = false;
  Values inputs{sum, call.input(2)};
  if (centred && call.has(3)) inputs.push_back(call.input(3));
  const PerAxis<int> axes{sum.rank() - 1};
  const Value result = normalized(call, inputs, axes, !centred, 1e-12F);
  const auto statistic = [&] {
    return network.emit({.kind = Op::mean, .axes = sum.frame.place_axes(axes)}, {sum},
                        {.frame = sum.frame, .stand_in = true});
  };
  return {result, statistic(), statistic(), sum};
}

/// The result keeps the groups as an axis. The call's scale and bias are per group or per channel.
Value normalized_in_groups(const Call& call, const Value& x, std::int64_t groups) {
  require(x.rank() >= 2 && groups >= 1 && x.shape[1] % groups == 0, groups,
          " groups do not divide its channels");
  require(x.rank() < max_rank, "its input has too many axes");
  Shape shape = x.shape;
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  Values inputs{reshaped(call.network, x, shape)};
  for (const int i : {1, 2}) {
    Shape factors(x.rank(), 1);
    factors[0] = groups;
    factors[1] = volume(call.input(i).shape) / groups;
    inputs.push_back(reshaped(call.network, call.input(i), factors));
  }
  return normalized(call, inputs, axes_from(2, x.rank() + 1));
}

Values group_normalization(const Call& call) {
  const Value& x = call.input();
  return {reshaped(call.network, normalized_in_groups(call, x, call.integer("num_groups")), x.shape)};
}

Values instance_normalization(const Call& call) {
  const Value& x = call.input();
  require(x.rank() >= 3, "its input has no spatial axes");
  // PyTorch writes a group normalization as this one between reshapes, which need not move the channels.
  const std::optional<Value> image = unreshaped(call.network, x);
  if (image && x.exclusive && !call.network.stays_quantized(x) && image->rank() >= 3 &&
      image->rank() < max_rank && image->shape[0] == x.shape[0] && image->shape[1] % x.shape[1] == 0) {
    return {reshaped(call.network, normalized_in_groups(call, *image, x.shape[1]), x.shape)};
  }
  const Values inputs{x, per_channel(call.network, call.input(1), x.rank()),
                      per_channel(call.network, call.input(2), x.rank())};
  return {normalized(call, inputs, axes_from(2, x.rank()))};
}

/// The range is found piece by piece, and then the elements are converted stripe by stripe.
Values quantize_dynamically(const Call& call) {
  const Value& x = call.input();
  const PerAxis<int> axes = axes_from(0, x.rank());
  const auto extreme = [&] {
    return axes.empty() ? x : squeezed(reduced(call, Op::reduce_max, axes, {.stand_in = true}), axes);
  };
  const Values range{extreme(), extreme()};
  const Value scale = combined(call.network, {}, range);
  const Value zero_point = combined(call.network, {}, range, DataType::uint8);
  return {combined(call.network, {}, {x, scale, zero_point}, DataType::uint8), scale, zero_point};
}

Values local_response(const Call& call) {
  require(call.input().rank() >= 3, "its input has no spatial axes");
  const Frame frame = Frame::image(call.input().rank());
  const std::int64_t size = call.integer("size");
  require(size >= 1, "its size is ", size);
  const Operator op{.kind = Op::local_response,
                    .window = {.kernel = {size, 1}, .padding = {(size - 1) / 2}},
                    .alpha = call.real("alpha", 1e-4F) / static_cast<float>(size),
                    .beta = call.real("beta", 0.75F),
                    .bias = call.real("bias", 1)};
  return {call.network.emit(op, {call.network.arranged(call.input(), frame)}, {frame})};
}

}  // namespace

Rules reduction_rules() {
  return {{{"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2",
            "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"},
           reduce},
          {{"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"}, global_pool},
          {{"ArgMax", "ArgMin"}, arg_extreme},
          {{"Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "CumSum", "CumProd"}, along_axis},
          {{"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}, layer_normalization},
          {{"InstanceNormalization"}, instance_normalization},
          {{"GroupNormalization"}, group_normalization},
          {{"DynamicQuantizeLinear"}, quantize_dynamically},
          {{"com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization"},
           skip_normalization},
          {{"LRN"}, local_response}};
}

}  // namespace sluice::from_onnx
