#include "model/simplify/filters.h"

#include <cstring>
#include <utility>

#include "sluice/describe.h"
#include "sluice/strided.h"

namespace sluice::filters {
namespace {

/// A narrower filter would leave much of an accelerator's array, or of a vector, idle.
constexpr std::int64_t least_channels = 16;

/// The channels that one slice takes.
struct Piece {
  PartId slice = 0;
  std::int64_t first = 0;
  Shape counts;
  Shape strides;

  /// Its share of an array that has `width` bytes for each channel.
  std::vector<std::byte> of(std::span<const std::byte> bytes, Bytes width) const {
    Shape shape = counts;
    Shape steps = strides;
    for (std::int64_t& step : steps) step *= width;
    shape.push_back(width);
    steps.push_back(1);
    return copy_strided(&bytes[first * width], 1, shape, steps);
  }

  template <class T>
  void narrow(std::vector<T>& values) const {
    if (values.size() <= 1) return;
    const std::vector<std::byte> bytes = of(std::as_bytes(std::span(values)), sizeof(T));
    values.resize(volume(counts));
    std::memcpy(values.data(), bytes.data(), bytes.size());
  }
};

/// From a filter to its slices.
struct Run {
  std::vector<PartId> makers;  ///< The filter, then the elementwise parts that follow it.
  std::vector<PartId> reshapes;
  std::vector<Piece> pieces;  ///< None unless nothing else reads the result.
};

class Splitter {
 public:
  Splitter(Graph& graph, const std::vector<bool>& plain, const std::vector<bool>& pinned, bool contents)
      : graph_(graph), plain_(plain), pinned_(pinned), contents_(contents), uses_(graph) {}

  void run() {
    std::vector<Part> parts;
    std::vector<bool> replaced(graph_.parts.size());
    for (PartId id = 0; id < replaced.size(); ++id) {
      if (replaced[id]) continue;
      const Run run = can_split(id) ? run_from(id) : Run{};
      if (run.pieces.empty()) {
        parts.push_back(std::move(graph_.parts[id]));
        continue;
      }
      for (int i = 0; i < run.pieces.size(); ++i) {
        add_piece(run.makers, run.pieces[i], ":" + std::to_string(i), parts);
        replaced[run.pieces[i].slice] = true;
      }
      for (const PartId maker : run.makers) replaced[maker] = true;
      for (const PartId reshape : run.reshapes) replaced[reshape] = true;
    }
    graph_.parts = std::move(parts);
  }

 private:
  const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }

  /// The input now lives until the last piece is made, so it must be no larger than the result was.
  bool can_split(PartId id) const {
    const Part& part = graph_.parts[id];
    if (!plain_[id] || (part.op.kind != Op::fully_connected && part.op.kind != Op::conv2d)) return false;
    const Tensor& result = tensor(part.outputs[0]);
    const auto by_channel = [&](TensorId operand) { return has_channels(operand, 0, result.shape.back()); };
    return part.op.groups == 1 && result.role == Role::activation && volume(result.shape) > 0 &&
           result.quantization.scales.size() <= 1 &&
           plain_bytes(tensor(part.inputs[0])) <= plain_bytes(result) &&
           std::all_of(part.inputs.begin() + 1, part.inputs.end(), by_channel);
  }

  /// Whether this is a constant that can be divided along an axis of so many channels.
  bool has_channels(TensorId id, std::size_t axis, std::int64_t channels) const {
    const Tensor& constant = tensor(id);
    const auto divides = [&](std::size_t count) {
      return count <= 1 || (count == channels && constant.quantization.axis == axis);
    };
    return constant.role == Role::constant && !pinned_[id] && axis < constant.shape.size() &&
           constant.shape[axis] == channels && divides(constant.quantization.scales.size()) &&
           divides(constant.quantization.zero_points.size()) &&
           (constant.contents.bytes.empty() || constant.contents.bytes.size() == plain_bytes(constant));
  }

  /// Whether the part maps each element of `x` by constants that depend at most on its channel.
  bool works_by_channel(PartId id, TensorId x) const {
    const Part& part = graph_.parts[id];
    if (!plain_[id] || part.op.kind < Op::add || part.op.kind > Op::hard_sigmoid) return false;
    const Tensor& result = tensor(part.outputs[0]);
    const auto suits = [&](TensorId operand) {
      const Shape& shape = tensor(operand).shape;
      return operand == x || (volume(shape) == 1 && tensor(operand).role == Role::constant) ||
             (has_channels(operand, shape.size() - 1, result.shape.back()) && volume(shape) == shape.back());
    };
    return result.shape == tensor(x).shape && result.role == Role::activation &&
           result.quantization.scales.size() <= 1 && std::ranges::all_of(part.inputs, suits);
  }

  bool only_moves(PartId id, Op kind) const {
    const Part& part = graph_.parts[id];
    if (!plain_[id] || part.op.kind != kind || part.op.activation != Activation{}) return false;
    const Tensor& from = tensor(part.inputs[0]);
    const Tensor& to = tensor(part.outputs[0]);
    return from.type == to.type && from.quantization == to.quantization && to.role == Role::activation;
  }

  Run run_from(PartId filter) const {
    Run run{{filter}};
    TensorId whole = graph_.parts[filter].outputs[0];
    const std::int64_t channels = tensor(whole).shape.back();
    while (!pinned_[whole] && uses_.consumers[whole].size() == 1) {
      const PartId reader = uses_.consumers[whole][0];
      const bool makes = run.reshapes.empty() && works_by_channel(reader, whole);
      if (!makes && !only_moves(reader, Op::reshape)) break;
      (makes ? run.makers : run.reshapes).push_back(reader);
      whole = graph_.parts[reader].outputs[0];
    }
    if (pinned_[whole]) return {};
    std::int64_t taken = 0;
    for (const PartId reader : uses_.consumers[whole]) {
      const std::optional<Piece> piece = piece_of(reader, channels);
      if (!piece || (taken += volume(piece->counts)) > channels) return {};
      run.pieces.push_back(*piece);
    }
    return run;
  }

  std::optional<Piece> piece_of(PartId id, std::int64_t channels) const {
    const Part& slice = graph_.parts[id];
    if (!only_moves(id, Op::slice) || slice.sharing == Sharing::view) return std::nullopt;
    const Shape& from = tensor(slice.inputs[0]).shape;
    const Shape pitches = row_major_strides(from);
    Piece piece{id};
    for (int axis = 0, made = 0; axis < from.size(); ++axis) {
      const std::int64_t step = slice.op.step[axis];
      const std::int64_t count = step == 0 ? 1 : tensor(slice.outputs[0]).shape[made++];
      if (pitches[axis] % channels == 0) {
        if (count != from[axis] || slice.op.begin[axis] != 0) return std::nullopt;
        continue;
      }
      if (channels % (pitches[axis] * from[axis]) != 0) return std::nullopt;
      piece.first += slice.op.begin[axis] * pitches[axis];
      piece.counts.push_back(count);
      piece.strides.push_back(step * pitches[axis]);
    }
    if (volume(piece.counts) < least_channels || piece.counts.size() == max_rank) return std::nullopt;
    return piece;
  }

  TensorId add(Tensor made, const std::string& suffix) {
    made.name += suffix;
    graph_.tensors.push_back(std::move(made));
    return static_cast<TensorId>(graph_.tensors.size()) - 1;
  }

  Tensor share_of(Tensor constant, std::size_t axis, const Piece& piece) const {
    const Contents all = std::exchange(constant.contents, {});
    if (contents_ && !all.bytes.empty()) {
      const auto bytes = std::make_shared<const std::vector<std::byte>>(
          piece.of(all.bytes, plain_bytes(constant) / constant.shape[axis]));
      constant.contents = {*bytes, bytes};
    }
    constant.shape[axis] = volume(piece.counts);
    piece.narrow(constant.quantization.scales);
    piece.narrow(constant.quantization.zero_points);
    return constant;
  }

  /// The slice stays as a reshape, if its shape is not the filter's.
  void add_piece(const std::vector<PartId>& makers, const Piece& piece, const std::string& suffix,
                 std::vector<Part>& parts) {
    const Part& slice = graph_.parts[piece.slice];
    TensorId made = -1;
    for (const PartId id : makers) {
      Part part = graph_.parts[id];
      const bool filters = id == makers.front();
      part.name += suffix;
      for (TensorId& input : std::span(part.inputs).subspan(filters ? 1 : 0)) {
        if (tensor(input).role != Role::constant) {
          input = made;
        } else if (volume(tensor(input).shape) > 1) {
          input = add(share_of(tensor(input), filters ? 0 : tensor(input).shape.size() - 1, piece), suffix);
        }
      }
      Tensor result = tensor(part.outputs[0]);
      result.shape.back() = volume(piece.counts);
      const bool finished = id == makers.back() && result.shape == tensor(slice.outputs[0]).shape;
      part.outputs[0] = made = finished ? slice.outputs[0] : add(std::move(result), suffix);
      describe(graph_, parts.emplace_back(std::move(part)));
    }
    if (made == slice.outputs[0]) return;
    Part& reshape = parts.emplace_back(Part{slice.name, {Op::reshape}, {made}, slice.outputs});
    reshape.host_id = slice.host_id;
    describe(graph_, reshape);
  }

  Graph& graph_;
  const std::vector<bool>& plain_;
  const std::vector<bool>& pinned_;
  bool contents_;
  const Uses uses_;
};

}  // namespace

void split(Graph& graph, const std::vector<bool>& plain, const std::vector<bool>& pinned, bool contents) {
  if (std::ranges::any_of(graph.parts, [](const Part& part) { return part.op.kind == Op::slice; }))
    Splitter(graph, plain, pinned, contents).run();
}

}  // namespace sluice::filters
