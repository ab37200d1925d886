#include "sluice/simplify.h"

#include <limits>
#include <utility>

#include "model/operators/operands.h"
#include "model/simplify/constants.h"
#include "model/simplify/filters.h"
#include "model/simplify/moves.h"

namespace sluice {
namespace {

/// Past this many bytes in all, folded constants get no contents.
constexpr Bytes max_folded_bytes = Bytes{2} << 30;

bool is_one_of(Op kind, std::initializer_list<Op> kinds) {
  return std::find(kinds.begin(), kinds.end(), kind) != kinds.end();
}

/// Whether the part's operator says all that there is to know about it.
bool is_plain(const Graph& graph, const Part& part) try {
  if (part.op.kind == Op::opaque || part.blocks || part.scratch > 0) return false;
  Part described{.op = part.op, .inputs = part.inputs, .outputs = part.outputs};
  describe(graph, described);
  return described.propagators == part.propagators && described.sharing == part.sharing;
} catch (const InputError&) {
  return false;
}

bool is_gone(const Part& part) { return part.inputs.empty() && part.outputs.empty(); }

bool same_encoding(const Tensor& a, const Tensor& b) {
  return a.type == b.type && a.quantization == b.quantization && a.quantization.scales.size() <= 1;
}

/// Whether padding of this real value is the least that the tensor can hold, which no maximum notices.
bool pads_with_least(const Tensor& tensor, float value) {
  if (value <= std::numeric_limits<float>::lowest()) return tensor.type == DataType::float32;
  const std::vector<std::int64_t>& zero_points = tensor.quantization.zero_points;
  if (value != 0 || zero_points.size() != 1) return false;
  return (tensor.type == DataType::int8 && zero_points[0] == -128) ||
         (tensor.type == DataType::uint8 && zero_points[0] == 0);
}

/// The window that reads `image` as this one reads the `padded` tensor around it, if there is any.
std::optional<Window> widened(Window window, const Box& image, const Shape& padded) {
  if (image[0].size() != padded[0] || image[3].size() != padded[3]) return std::nullopt;
  for (int i = 0; i < 2; ++i) {
    window.padding[i] += image[i + 1].begin;
    window.padding[i + 2] += padded[i + 1] - image[i + 1].end;
    // Kernels expect each window to reach the image.
    const std::int64_t most = std::min((window.kernel[i] - 1) * window.dilation[i], operators::max_factor);
    if (std::max(window.padding[i], window.padding[i + 2]) > most) return std::nullopt;
  }
  return window;
}

/// Takes the parts in order, and offers each to the rules. A rule may change the part, or those before it.
class Simplifier {
 public:
  Simplifier(Graph graph, const SimplifyOptions& options)
      : graph_(std::move(graph)), options_(options), facts_(graph_.tensors.size()) {
    for (TensorId id = 0; id < facts_.size(); ++id) {
      const Tensor& tensor = graph_.tensors[id];
      facts_[id].same_as = id;
      facts_[id].pinned = tensor.kept || tensor.role == Role::state || !tensor.homes.empty() || tensor.layout;
      facts_[id].has_contents = tensor.role == Role::constant && !tensor.contents.bytes.empty();
    }
    for (const TensorId id : graph_.inputs) facts_[id].pinned = true;
    for (const TensorId id : graph_.outputs) facts_[id].pinned = true;
  }

  Graph run() && {
    std::vector<bool> plain;
    for (const Part& part : graph_.parts) plain.push_back(is_plain(graph_, part));
    if (!options_.any_shape) shorten_moves(plain);
    for (const Part& part : graph_.parts) {
      for (const TensorId id : part.inputs) ++facts_[id].reads;
    }
    std::vector<Part> parts = std::exchange(graph_.parts, {});
    graph_.parts.reserve(parts.size());
    for (PartId index = 0; index < parts.size(); ++index) {
      Part& part = parts[index];
      for (TensorId& id : part.inputs) id = facts_[id].same_as;
      if (plain[index]) {
        if (is_gone(part) || fold_constant(part) || fold_activation(part) || split_into_slices(part))
          continue;
        fold_pad(part);
        if (!options_.any_shape && drop_identity(part)) continue;
      }
      add(std::move(part), plain[index]);
    }
    if (!options_.any_shape) split_filters();
    std::erase_if(graph_.parts, [](const Part& part) { return is_gone(part) && part.scratch == 0; });
    drop_unused_tensors();
    return std::move(graph_);
  }

 private:
  struct Facts {
    TensorId same_as = -1;
    PartId producer = Uses::none;  ///< Only a plain part.
    int reads = 0;
    bool pinned = false;
    bool has_contents = false;  ///< Or would have, if they were asked for.
  };

  const Tensor& input(const Part& part) const { return graph_.tensors[part.inputs[0]]; }
  const Tensor& output(const Part& part) const { return graph_.tensors[part.outputs[0]]; }

  void add(Part part, bool plain) {
    if (plain) {
      for (const TensorId id : part.outputs) facts_[id].producer = static_cast<PartId>(graph_.parts.size());
    }
    graph_.parts.push_back(std::move(part));
  }

  /// The plain part that makes this part's first input, unless that tensor must stay.
  Part* source_of(const Part& part) {
    const Facts& facts = facts_[part.inputs[0]];
    return facts.pinned || facts.producer == Uses::none ? nullptr : &graph_.parts[facts.producer];
  }

  /// State may change between two parts, so a read of it must not move.
  bool reads_state(const Part& part) const { return input(part).role == Role::state; }

  /// Has the part read what its source reads. The source goes with its last reader.
  void bypass(Part& part, Part& source) {
    const TensorId skipped = std::exchange(part.inputs[0], source.inputs[0]);
    if (--facts_[skipped].reads == 0) {
      source = {};
    } else {
      ++facts_[part.inputs[0]].reads;
    }
    describe(graph_, part);
  }

  void shorten_moves(const std::vector<bool>& plain) {
    std::vector<bool> movable(plain.size());
    for (PartId id = 0; id < plain.size(); ++id) {
      const Part& part = graph_.parts[id];
      movable[id] = plain[id] && is_one_of(part.op.kind, {Op::reshape, Op::transpose, Op::slice}) &&
                    !reads_state(part) && output(part).role == Role::activation &&
                    same_encoding(input(part), output(part)) && part.op.activation == Activation{} &&
                    volume(output(part).shape) > 0;
    }
    moves::shorten(graph_, movable, pinned());
  }

  void split_filters() {
    std::vector<bool> plain;
    for (const Part& part : graph_.parts)
      plain.push_back(!part.outputs.empty() && facts_[part.outputs[0]].producer != Uses::none);
    filters::split(graph_, plain, pinned(), options_.contents);
    facts_.resize(graph_.tensors.size());
  }

  std::vector<bool> pinned() const {
    std::vector<bool> marks;
    for (const Facts& facts : facts_) marks.push_back(facts.pinned);
    return marks;
  }

  bool fold_constant(const Part& part) {
    bool has_contents = true;
    for (const TensorId id : part.inputs) {
      if (graph_.tensors[id].role != Role::constant) return false;
      has_contents = has_contents && facts_[id].has_contents;
    }
    for (const TensorId id : part.outputs) {
      if (facts_[id].pinned) return false;
    }
    // What could be run before must still run.
    if (has_contents && !constants::can_evaluate(graph_, part)) return false;
    for (const TensorId id : part.outputs) {
      graph_.tensors[id].role = Role::constant;
      facts_[id].has_contents = has_contents;
    }
    if (has_contents && options_.contents &&
        std::ssize(input(part).contents.bytes) >= plain_bytes(input(part)) &&
        (folded_bytes_ += plain_bytes(output(part))) <= max_folded_bytes) {
      graph_.tensors[part.outputs[0]].contents = constants::evaluate(graph_, part);
    }
    return true;
  }

  bool fold_activation(const Part& part) {
    if (part.op.kind != Op::clamp || facts_[part.inputs[0]].reads != 1) return false;
    Part* source = source_of(part);
    if (source == nullptr || !same_encoding(input(part), output(part)) || output(part).role == Role::state ||
        !is_one_of(source->op.kind,
                   {Op::conv2d, Op::depthwise_conv2d, Op::transposed_conv2d, Op::fully_connected,
                    Op::average_pool, Op::max_pool, Op::add, Op::sub, Op::mul, Op::div, Op::clamp})) {
      return false;
    }
    const auto limited = [&](float value) {
      return std::min(std::max(value, part.op.activation.low), part.op.activation.high);
    };
    source->op.activation = {limited(source->op.activation.low), limited(source->op.activation.high)};
    source->outputs = part.outputs;
    facts_[part.outputs[0]].producer = facts_[part.inputs[0]].producer;
    return true;
  }

  bool split_into_slices(const Part& part) {
    if (part.op.kind != Op::split || (part.sharing == Sharing::view && !options_.any_shape)) return false;
    const int axis = part.op.axes[0];
    Operator op{.kind = Op::slice, .name = part.op.name};
    op.begin.assign(input(part).shape.size(), 0);
    op.step.assign(op.begin.size(), 1);
    --facts_[part.inputs[0]].reads;
    for (int i = 0; i < part.outputs.size(); ++i) {
      const TensorId piece = part.outputs[i];
      if (facts_[piece].reads > 0 || facts_[piece].pinned) {
        Part slice{part.name + ":" + std::to_string(i), op, part.inputs, {piece}};
        slice.host_id = part.host_id;
        describe(graph_, slice);
        ++facts_[part.inputs[0]].reads;
        add(std::move(slice), true);
      }
      op.begin[axis] += graph_.tensors[piece].shape[axis];
    }
    return true;
  }

  /// The pad that makes this part's first input, if the part may read past it.
  Part* pad_before(const Part& part) {
    Part* pad = source_of(part);
    const bool foldable = pad != nullptr && pad->op.kind == Op::pad && !reads_state(*pad) &&
                          same_encoding(input(*pad), output(*pad)) && volume(input(*pad).shape) > 0;
    return foldable ? pad : nullptr;
  }

  void fold_pad(Part& part) {
    if (!is_one_of(part.op.kind, {Op::conv2d, Op::depthwise_conv2d, Op::max_pool})) return;
    // A one-dimensional convolution is padded before it gets its fourth axis.
    Part* reshape = source_of(part);
    if (reshape != nullptr && (options_.any_shape || reshape->op.kind != Op::reshape ||
                               reshape->sharing != Sharing::view || facts_[part.inputs[0]].reads != 1)) {
      reshape = nullptr;
    }
    Part* pad = pad_before(reshape != nullptr ? *reshape : part);
    if (pad == nullptr) return;
    if (part.op.kind == Op::max_pool ? !pads_with_least(input(part), pad->op.alpha) : pad->op.alpha != 0)
      return;
    const std::optional<Box> image = unpadded(*pad, input(part).shape);
    const std::optional<Window> window =
        image ? widened(part.op.window, *image, input(part).shape) : std::nullopt;
    if (!window) return;
    part.op.window = *window;
    if (reshape == nullptr) return bypass(part, *pad);
    graph_.tensors[part.inputs[0]].shape = shape_of(*image);
    bypass(*reshape, *pad);
    describe(graph_, part);
  }

  /// Where the pad's input lies in `padded`, if that differs from its output only in axes of one position.
  std::optional<Box> unpadded(const Part& pad, const Shape& padded) const {
    Box box = whole_box(padded);
    int to = 0;
    for (int axis = 0; axis < pad.op.begin.size(); ++axis) {
      if (output(pad).shape[axis] == 1) continue;
      while (padded[to] == 1) ++to;
      if (padded[to] != output(pad).shape[axis]) return std::nullopt;
      box[to++] = {pad.op.begin[axis], pad.op.begin[axis] + input(pad).shape[axis]};
    }
    return box;
  }

  bool drop_identity(const Part& part) {
    if (part.inputs.size() != 1 || part.outputs.size() != 1 || facts_[part.outputs[0]].pinned ||
        reads_state(part) || input(part).shape != output(part).shape ||
        !same_encoding(input(part), output(part)) || part.op.activation != Activation{}) {
      return false;
    }
    if (part.sharing != Sharing::view &&
        !is_one_of(part.op.kind,
                   {Op::pad, Op::convert, Op::clamp, Op::resize_nearest, Op::resize_bilinear})) {
      return false;
    }
    facts_[part.outputs[0]].same_as = part.inputs[0];
    facts_[part.inputs[0]].reads += facts_[part.outputs[0]].reads - 1;
    return true;
  }

  void drop_unused_tensors() {
    std::vector<std::vector<TensorId>*> lists{&graph_.inputs, &graph_.outputs};
    for (Part& part : graph_.parts) lists.insert(lists.end(), {&part.inputs, &part.outputs});
    std::vector<bool> used(facts_.size());
    for (const auto* list : lists) {
      for (const TensorId id : *list) used[id] = true;
    }
    std::vector<TensorId> new_id(facts_.size());
    TensorId kept = 0;
    for (TensorId id = 0; id < facts_.size(); ++id) {
      if (!used[id] && !facts_[id].pinned) continue;
      if (kept != id) graph_.tensors[kept] = std::move(graph_.tensors[id]);
      new_id[id] = kept++;
    }
    graph_.tensors.resize(kept);
    for (auto* list : lists) {
      for (TensorId& id : *list) id = new_id[id];
    }
  }

  Graph graph_;
  SimplifyOptions options_;
  std::vector<Facts> facts_;
  Bytes folded_bytes_ = 0;
};

}  // namespace

Graph simplify(Graph graph, const SimplifyOptions& options) {
  validate(graph);
  return Simplifier(std::move(graph), options).run();
}

}  // namespace sluice
