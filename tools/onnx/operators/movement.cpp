// Operators that only move elements.

#include "sluice/describe.h"
#include "sluice/strided.h"
#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

/// Axes of a reshape's input, and the axes of its output that hold the same elements.
struct Run {
  Range from;
  Range to;
  int place = 0;  ///< Where the longest of the input's axes is stored.
};

/// Cuts both shapes into the shortest runs of equal volume. Axes of one position at the end may be left over.
std::vector<Run> runs_of(const Value& value, const Shape& shape) {
  std::vector<Run> runs;
  for (std::int64_t i = 0, o = 0; i < value.rank() && o < std::ssize(shape);) {
    Run& run = runs.emplace_back(Run{{i}, {o}});
    std::int64_t read = value.shape[i++];
    std::int64_t made = shape[o++];
    while (read != made) read < made ? read *= value.shape[i++] : made *= shape[o++];
    run.from.end = i;
    run.to.end = o;
    const auto longest = std::max_element(value.shape.begin() + run.from.begin, value.shape.begin() + i);
    run.place = value.frame.axes[longest - value.shape.begin()];
  }
  return runs;
}

Value slice_of(Network& network, const Value& value, const Shape& begin, const Shape& step,
               const Shape& shape) {
  const Operator op{.kind = Op::slice, .begin = value.frame.place(begin, 0), .step = value.frame.place(step)};
  return network.emit(op, {value}, {value.frame, shape});
}

Values reshape(const Call& call) {
  const Shape& from = call.input().shape;
  Shape shape = to_shape(call.required_list("shape", 1));
  for (int axis = 0; axis < std::min(shape.size(), from.size()); ++axis) {
    if (shape[axis] == 0 && call.integer("allowzero", 0) == 0) shape[axis] = from[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    Shape known = shape;
    known[open - shape.begin()] = 1;
    check_shape(known, call.node.name);
    if (volume(known) == 0 || volume(from) % volume(known) != 0) {
      throw InputError("it cannot reshape ", to_string(from), " to ", to_string(shape));
    }
    *open = volume(from) / volume(known);
  }
  const std::optional<Value> source = unreshaped(call.network, call.input());
  return {reshaped(call.network, source && call.input().exclusive ? *source : call.input(), shape)};
}

Values flatten(const Call& call) {
  const Value& x = call.input();
  const auto cut =
      x.shape.begin() + (call.integer("axis", 1) == x.rank() ? x.rank() : call.axis(x.rank(), 1));
  return {reshaped(call.network, x, {volume({x.shape.begin(), cut}), volume({cut, x.shape.end()})})};
}

Values squeeze(const Call& call) {
  const Value& x = call.input();
  Integers axes = call.list("axes", 1).value_or(Integers{});
  const bool all = axes.empty();
  for (int axis = 0; all && axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) axes.push_back(axis);
  }
  return {squeezed(x, axes_within(axes, x.rank()))};
}

/// Each new axis is stored after the one that comes before it.
Values unsqueeze(const Call& call) {
  const Value& x = call.input();
  const Integers listed = call.required_list("axes", 1);
  const int rank = x.rank() + static_cast<int>(listed.size());
  const PerAxis<int> axes = axes_within(listed, rank);
  Shape shape = x.shape;
  Frame frame = x.frame.tight();
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) continue;
    const int place = axis == 0 ? 0 : frame.axes[axis - 1] + 1;
    for (int& other : frame.axes) other += other >= place ? 1 : 0;
    frame.axes.insert(frame.axes.begin() + axis, place);
    shape.insert(shape.begin() + axis, 1);
    ++frame.rank;
  }
  return {call.network.emit({Op::reshape}, {x}, {frame, shape})};
}

Values transpose(const Call& call) {
  const Value& x = call.input();
  PerAxis<int> order = axes_from(0, x.rank());
  std::ranges::reverse(order);
  if (const auto given = call.list("perm")) order = axes_within(*given, x.rank());
  require(order.size() == x.rank(), "its order must name each of ", x.rank(), " axes");
  return {transposed(x, order)};
}

Values concat(const Call& call) {
  Network& network = call.network;
  const Value& first = call.input();
  const int axis = call.axis(first.rank());
  Values inputs = call.present();
  const auto lead =
      std::ranges::find_if(inputs, [&](const Value& value) { return !network.is_constant(value); });
  const Frame frame = lead == inputs.end() ? first.frame : lead->frame;
  for (const Value& input : inputs) {
    Shape shape = input.shape;
    if (input.rank() == first.rank()) shape[axis] = first.shape[axis];
    if (shape == first.shape && input.type == first.type) continue;
    throw InputError(to_string(first.type), " ", to_string(first.shape), " and ", to_string(input.type), " ",
                     to_string(input.shape), " may differ only on axis ", axis);
  }
  for (Value& input : inputs) input = network.arranged(input, frame);
  return {network.emit({.kind = Op::concat, .axes = {frame.axes[axis]}}, std::move(inputs), {frame})};
}

/// Slices can be striped, and are views wherever the split would be.
Values split(const Call& call) {
  const Value& x = call.input();
  const int axis = call.axis(x.rank(), 0);
  const std::int64_t extent = x.shape[axis];
  const std::optional<Integers> sizes = call.list("split", 1);
  const std::int64_t count = std::ssize(call.node.outputs);
  require(sizes ? sizes->size() == count : call.opset >= 18 || extent % count == 0, "it cannot split ",
          extent, " positions into its ", count, " outputs");
  Values pieces;
  std::int64_t begin = 0;
  for (int i = 0; i < count; ++i) {
    const std::int64_t size = sizes ? (*sizes)[i] : std::min(ceil_div(extent, count), extent - begin);
    require(size >= 0 && size <= extent - begin && (i + 1 < count || size == extent - begin),
            "its sizes do not add up to ", extent);
    pieces.push_back(sliced(call.network, x, axis, begin, size));
    begin += size;
  }
  return pieces;
}

Values slice(const Call& call) {
  const Value& x = call.input();
  const Integers starts = call.required_list("starts", 1);
  const Integers ends = call.required_list("ends", 2);
  const std::optional<Integers> named = call.list("axes", 3);
  const Integers steps = call.list("steps", 4).value_or(Integers(starts.size(), 1));
  const PerAxis<int> axes = named ? axes_within(*named, x.rank())
                                  : axes_from(0, std::min(x.rank(), static_cast<int>(starts.size())));
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "its starts, ends, axes and steps differ in number");
  Shape begin(x.rank(), 0);
  Shape step(x.rank(), 1);
  Shape shape = x.shape;
  for (int i = 0; i < axes.size(); ++i) {
    const std::int64_t extent = x.shape[axes[i]];
    const std::int64_t stride = std::clamp(steps[i], -max_extent, max_extent);
    require(stride != 0, "a step is 0");
    if (extent == 0) continue;
    const std::int64_t back = stride < 0 ? 1 : 0;
    const auto within = [&](std::int64_t at, std::int64_t least) {
      return std::clamp(at < 0 ? at + extent : at, least, extent - back);
    };
    begin[axes[i]] = within(starts[i], 0);
    const std::int64_t length = (within(ends[i], -back) - begin[axes[i]]) * (stride < 0 ? -1 : 1);
    shape[axes[i]] = std::max<std::int64_t>(ceil_div(length, std::abs(stride)), 0);
    if (shape[axes[i]] > 1) step[axes[i]] = stride;
  }
  return {slice_of(call.network, x, begin, step, shape)};
}

Values gather(const Call& call) {
  Network& network = call.network;
  const Value& table = call.input();
  const int axis = call.axis(table.rank(), 0);
  const Value indices = network.plain(call.input(1));
  if (indices.rank() == 0 && network.numbers(indices)) {
    const std::int64_t index = to_integer(call.scalar(1));
    const std::int64_t extent = table.shape[axis];
    require(index >= -extent && index < extent, "the index ", index, " is outside ", extent, " positions");
    return {squeezed(sliced(network, table, axis, floor_mod(index, extent), 1), {axis})};
  }
  if (indices.rank() == 1) {
    return {network.emit({.kind = Op::gather, .axes = {table.frame.axes[axis]}}, {table, indices},
                         {table.frame})};
  }
  const int rank = table.rank() + indices.rank() - 1;
  require(rank <= max_rank, "it makes more than ", max_rank, " axes");
  return {network.emit({.kind = Op::gather, .axes = {axis}}, {network.plain(table), indices},
                       {Frame::plain(rank)})};
}

Values expand(const Call& call) {
  Value x = call.input();
  const Shape wanted = to_shape(call.required_list("shape", 1));
  check_shape(wanted, call.node.name);
  const Shape shape = broadcast(x.shape, wanted);
  if (shape == x.shape) return {x};
  if (x.rank() < shape.size()) x = call.network.plain(x);
  const Frame frame = x.rank() < shape.size() ? Frame::plain(static_cast<int>(shape.size())) : x.frame;
  const Value result = call.network.emit({}, {x}, {frame, shape});
  call.network.describe_last_as_elementwise();
  return {result};
}

/// Both directions are a reshape, a transpose and a reshape, all with rows outermost.
Values move_blocks(const Call& call) {
  Network& network = call.network;
  const std::int64_t side = call.integer("blocksize");
  require(call.input().rank() == 4 && side >= 1 && side <= 1024,
          "it needs an image, and blocks of 1 to 1024");
  const Value x = network.arranged(call.input(), Frame::image(4));
  const auto [n, c, h, w] = std::array{x.shape[0], x.shape[1], x.shape[2], x.shape[3]};
  const auto through = [&](const Shape& split, const PerAxis<int>& order, const Shape& shape) {
    require(volume(split) == volume(x.shape), "its input is not made of blocks of ", side);
    const Value blocks = network.emit({Op::reshape}, {x}, {Frame::plain(6), split});
    const Value moved = network.plain(transposed(blocks, order));
    return Values{network.emit({Op::reshape}, {moved}, {Frame::image(4), shape})};
  };
  const bool channels_first = call.text("mode", "DCR") == "CRD";
  if (call.node.type == "SpaceToDepth") {
    return through({n, h / side, side, w / side, side, c},
                   channels_first ? PerAxis<int>{0, 1, 3, 5, 2, 4} : PerAxis<int>{0, 1, 3, 2, 4, 5},
                   {n, c * side * side, h / side, w / side});
  }
  const std::int64_t depth = c / (side * side);
  const Shape shape{n, depth, h * side, w * side};
  if (channels_first) return through({n, h, w, depth, side, side}, {0, 1, 4, 2, 5, 3}, shape);
  return through({n, h, w, side, side, depth}, {0, 1, 3, 2, 4, 5}, shape);
}

}  // namespace

/// Runs stay in the order in which they are stored, so only axes that merge may have to move.
Value reshaped(Network& network, const Value& value, const Shape& shape) {
  check_shape(shape, "its result");
  if (volume(value.shape) != volume(shape)) {
    throw InputError("it cannot reshape ", to_string(value.shape), " to ", to_string(shape));
  }
  Frame made = Frame::plain(static_cast<int>(shape.size()));
  if (volume(shape) == 0 || shape.empty() || value.rank() == 0)
    return network.emit({Op::reshape}, {value}, {made, shape});
  std::vector<Run> runs = runs_of(value, shape);
  const Value source = squeezed(value, axes_from(static_cast<int>(runs.back().from.end), value.rank()));
  runs.back().to.end = made.rank;
  std::ranges::stable_sort(runs, {}, &Run::place);
  Frame read = Frame::plain(source.rank());
  for (int i = 0, o = 0; const Run& run : runs) {
    for (auto axis = run.from.begin; axis < run.from.end; ++axis) read.axes[axis] = i++;
    for (auto axis = run.to.begin; axis < run.to.end; ++axis) made.axes[axis] = o++;
  }
  const Value sorted = network.ordered(source, read);
  Value result = network.emit({Op::reshape}, {sorted}, {made, shape});
  if (sorted.id != source.id) result.reordered = std::make_shared<const Value>(source);
  return result;
}

std::optional<Value> unreshaped(const Network& network, const Value& value) {
  if (!value.reordered || network.tensor(*value.reordered).quantization != network.tensor(value).quantization)
    return std::nullopt;
  Value source = *value.reordered;
  source.type = value.type;
  return source;
}

Value transposed(Value value, const PerAxis<int>& order) {
  value.shape = permuted(value.shape, order);
  value.frame.axes = permuted(value.frame.axes, order);
  value.reordered.reset();
  return value;
}

Value squeezed(Value value, const PerAxis<int>& axes) {
  if (axes.empty()) return value;
  for (const int axis : axes)
    require(value.shape[axis] == 1, "axis ", axis, " has ", value.shape[axis], " positions");
  value.shape = permuted(value.shape, Frame::plain(value.rank()).without(axes).axes);
  value.frame = value.frame.without(axes);
  value.reordered.reset();
  return value;
}

Value sliced(Network& network, const Value& value, int axis, std::int64_t begin, std::int64_t count) {
  Shape first(value.rank(), 0);
  Shape shape = value.shape;
  first[axis] = begin;
  shape[axis] = count;
  return slice_of(network, value, first, Shape(value.rank(), 1), shape);
}

Rules movement_rules() {
  return {{{"Reshape"}, reshape},
          {{"Flatten"}, flatten},
          {{"Squeeze"}, squeeze},
          {{"Unsqueeze"}, unsqueeze},
          {{"Transpose"}, transpose},
          {{"Concat"}, concat},
          {{"Split"}, split},
          {{"Slice"}, slice},
          {{"Gather"}, gather},
          {{"Expand"}, expand},
          {{"DepthToSpace", "SpaceToDepth"}, move_blocks}};
}

}  // namespace sluice::from_onnx
