// Operators that move elements, and resizes.

#include <cmath>

#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

std::int32_t narrow(std::int64_t position) { return static_cast<std::int32_t>(position); }

/// One axis of a resize, in single precision.
struct Resampling {
  Resampling(const Operation& operation, int axis)
      : from(narrow(operation.input().shape[axis])),
        to(narrow(operation.output().shape[axis])),
        corners(operation.op.sampling == Sampling::align_corners),
        half(operation.op.sampling == Sampling::half_pixel ? 0.5F : 0),
        inset(corners && to > 1 ? 1 : 0) {}

  float centre(int position) const {
    return (static_cast<float>(position) + half) *
           (static_cast<float>(from - inset) / static_cast<float>(to - inset));
  }

  /// Signed integers are interpolated with a scale that is rounded to 1024ths.
  double in_fixed_point(int position) const {
    const std::int64_t scale = (std::int64_t{1024} * (from - inset) + (to - inset) / 2) / (to - inset);
    return static_cast<double>(position * scale + (half > 0 ? scale / 2 - 512 : 0)) / 1024;
  }

  std::int32_t inside(double position) const {
    return static_cast<std::int32_t>(std::clamp<double>(position, 0, from - 1));
  }

  int from;
  int to;
  bool corners;
  float half;
  int inset;
};

/// Collects the pieces of a call to kernels::move.
class Mover {
 public:
  explicit Mover(const Operation& operation) : operation_(operation) {}

  /// All of an output, from the same positions of an input.
  sl_piece& add(int input = 0, int output = 0) {
    const Shape& shape = operation_.output(output).shape;
    sl_piece piece{
        .input = input, .output = output, .box = box_of(whole_box(shape), static_cast<int>(shape.size()))};
    for (int axis = 0; axis < operation_.input(input).shape.size(); ++axis)
      piece.sources[axis] = {axis, 0, 1};
    kernel_.inputs = input + 1;
    return pieces_.emplace_back(piece);
  }

  /// Moves the whole input to `begin` on one axis.
  void place(sl_piece& piece, int axis, std::int64_t begin) const {
    piece.box.begin[axis] = narrow(begin);
    piece.box.end[axis] = narrow(begin + operation_.input(piece.input).shape[axis]);
    piece.sources[axis].start = narrow(-begin);
  }

  void pad() {
    sl_piece& piece = add();
    for (int axis = 0; axis < operation_.op.begin.size(); ++axis)
      place(piece, axis, operation_.op.begin[axis]);
    const Coding coding(operation_.output());
    const float real = operation_.op.alpha;
    const double stored = is_small_integer(coding.type) ? static_cast<double>(coding.quantize(real)) : real;
    fill_ = kernel_.keep("fill", DataType::uint8, element_bytes_of(coding.type, stored));
  }

  void concat() {
    const int axis = operation_.op.axes[0];
    std::int64_t begin = 0;
    for (int i = 0; i < operation_.inputs(); begin += operation_.input(i++).shape[axis])
      place(add(i), axis, begin);
  }

  void split() {
    const int axis = operation_.op.axes[0];
    std::int64_t begin = 0;
    for (int i = 0; i < operation_.part.outputs.size(); begin += operation_.output(i++).shape[axis]) {
      add(0, i).sources[axis].start = narrow(begin);
    }
  }

  void slice() {
    const Operator& op = operation_.op;
    sl_piece& piece = add();
    for (int axis = 0, made = 0; axis < op.begin.size(); ++axis) {
      piece.sources[axis] = {op.step[axis] == 0 ? 0 : made++, narrow(op.begin[axis]), narrow(op.step[axis])};
    }
  }

  void transpose() {
    sl_piece& piece = add();
    for (int made = 0; made < operation_.op.axes.size(); ++made)
      piece.sources[operation_.op.axes[made]].axis = made;
  }

  void gather() {
    const Tensor& indices = operation_.input(1);
    const int axis = operation_.op.axes[0];
    const auto extent = static_cast<double>(operation_.input().shape[axis]);
    require_values(indices);
    std::vector<std::int32_t> positions(volume(indices.shape));
    for (int i = 0; i < positions.size(); ++i) {
      const double index = element(indices, i);
      require(index >= -extent && index < extent, "an index is out of range");
      positions[i] = static_cast<std::int32_t>(index < 0 ? index + extent : index);
    }
    sl_piece& piece = add();
    if (indices.shape.empty()) {
      piece.sources[axis] = {0, positions[0], 0};
      for (int later = axis + 1; later < operation_.input().shape.size(); ++later)
        --piece.sources[later].axis;
    } else {
      piece.sources[axis].index = kernel_.keep("indices", DataType::int32, std::move(positions));
    }
  }

  void resize() {
    sl_piece& piece = add();
    for (const int axis : {1, 2}) {
      const Resampling along(operation_, axis);
      std::vector<std::int32_t> positions(along.to);
      for (int i = 0; i < along.to; ++i) {
        positions[i] = along.inside(along.corners ? std::round(along.centre(i)) : along.centre(i));
      }
      piece.sources[axis].index = kernel_.keep("indices", DataType::int32, std::move(positions));
    }
  }

  /// Gives a table to each piece whose two tensors are stored differently.
  void requantize() {
    for (sl_piece& piece : pieces_) {
      const Coding from(operation_.input(piece.input));
      const Coding to(operation_.output(piece.output));
      if (from != to) set_table(piece, requantization(from, to));
    }
  }

  void set_table(sl_piece& piece, std::vector<std::byte> table) {
    kernel_.type = operation_.input(piece.input).type;
    piece.table = kernel_.keep("table", DataType::uint8, std::move(table));
  }

  Kernel finish() {
    kernel_.pieces = std::make_shared<const std::vector<sl_piece>>(std::move(pieces_));
    kernel_.params = sl_move_params{narrow(std::ssize(*kernel_.pieces)), kernel_.pieces->data(), fill_,
                                    operation_.part.outputs.size() > 1};
    return std::move(kernel_);
  }

 private:
  const Operation& operation_;
  Kernel kernel_ = find_kernel("move", DataType::int8);
  std::vector<sl_piece> pieces_;
  const void* fill_ = nullptr;
};

sl_samples bilinear_samples(Kernel& kernel, const Operation& operation, int axis) {
  const Resampling along(operation, axis);
  const DataType type = operation.input().type;
  const bool fixed = type == DataType::int8 || type == DataType::int16;
  std::vector<std::int32_t> between;
  std::vector<float> fractions;
  for (int i = 0; i < along.to; ++i) {
    const double at = fixed ? along.in_fixed_point(i) : along.centre(i) - along.half;
    between.insert(between.end(), {along.inside(std::floor(at)), along.inside(std::ceil(at))});
    fractions.push_back(static_cast<float>(at - along.inside(std::floor(at))));
  }
  return {kernel.keep("between", DataType::int32, std::move(between)),
          kernel.keep("fractions", DataType::float32, std::move(fractions))};
}

}  // namespace

Kernel prepare_move(const Operation& operation) {
  const Op kind = operation.op.kind;
  require(operation.op.activation == Activation{}, "it has a fused activation");
  Mover mover(operation);
  if (kind == Op::pad) mover.pad();
  if (kind == Op::concat) mover.concat();
  if (kind == Op::split) mover.split();
  if (kind == Op::slice) mover.slice();
  if (kind == Op::transpose) mover.transpose();
  if (kind == Op::gather) mover.gather();
  if (kind == Op::resize_nearest) mover.resize();
  mover.requantize();
  return mover.finish();
}

Kernel prepare_gather(const Operation& operation) {
  const Tensor& table = operation.input();
  const Tensor& indices = operation.input(1);
  if (indices.role == Role::constant && indices.shape.size() <= 1) return prepare_move(operation);
  require(indices.type == DataType::int32 || indices.type == DataType::int64, "its indices are ",
          to_string(indices.type));
  require(Coding(table) == Coding(operation.output()) && operation.op.activation == Activation{},
          "it changes the elements that it gathers");
  Kernel kernel = find_kernel("lookup", DataType::int8);
  kernel.params = sl_lookup_params{operation.op.axes[0], narrow(std::ssize(indices.shape))};
  kernel.inputs = 2;
  return kernel;
}

Kernel through_table(const Operation& operation, std::vector<std::byte> table) {
  Mover mover(operation);
  sl_piece& piece = mover.add();
  if (!table.empty()) mover.set_table(piece, std::move(table));
  return mover.finish();
}

Kernel prepare_bilinear(const Operation& operation) {
  const Coding input(operation.input());
  const Coding output(operation.output());
  require_alike(input.type, output.type);
  Kernel kernel = find_kernel("bilinear", input.type);
  kernel.params =
      sl_bilinear_params{bilinear_samples(kernel, operation, 1), bilinear_samples(kernel, operation, 2),
                         fixed_point(static_cast<double>(input.scale) / output.scale),
                         limits_of(output, operation.op.activation)};
  return kernel;
}

}  // namespace sluice::kernels
