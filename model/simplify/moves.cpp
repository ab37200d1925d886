#include "model/simplify/moves.h"

#include <boost/container/small_vector.hpp>

#include "model/operators/operands.h"
#include "sluice/strided.h"

namespace sluice::moves {
namespace {

/// How far one run is followed, which keeps the pass linear.
constexpr int max_visits = 64;

struct Loop {
  std::int64_t count;   ///< Above 1.
  std::int64_t stride;  ///< In elements of the source.

  bool operator==(const Loop&) const = default;
};

/// Outermost first.
using Loops = boost::container::small_vector<Loop, 4>;

/// Where a tensor's elements, in row-major order, lie in the source of its run. No two loops could be one.
struct Walk {
  std::int64_t first = 0;
  Loops loops;

  void append(Loop loop) {
    if (loop.count == 1) return;
    if (!loops.empty() && loops.back().stride == loop.count * loop.stride) {
      loops.back() = {loops.back().count * loop.count, loop.stride};
    } else {
      loops.push_back(loop);
    }
  }

  bool operator==(const Walk&) const = default;
};

Walk plain_walk(const Shape& shape) {
  Walk walk;
  walk.append({volume(shape), 1});
  return walk;
}

/// The loops of each axis, unless one straddles two axes unevenly.
std::optional<std::vector<Loops>> loops_by_axis(Loops loops, const Shape& shape) {
  std::vector<Loops> axes(shape.size());
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    for (std::int64_t left = shape[axis]; left > 1;) {
      Loop& inner = loops.back();
      const std::int64_t count = std::min(left, inner.count);
      if (left % count != 0 || inner.count % count != 0) return std::nullopt;
      axes[axis].insert(axes[axis].begin(), {count, inner.stride});
      inner = {inner.count / count, inner.stride * count};
      if (inner.count == 1) loops.pop_back();
      left /= count;
    }
  }
  return axes;
}

/// The walk of a move's output, given that of its input.
std::optional<Walk> after(const Walk& walk, const Operator& op, const Shape& from, const Shape& to) {
  if (op.kind == Op::reshape) return walk;
  const std::optional<std::vector<Loops>> axes = loops_by_axis(walk.loops, from);
  if (!axes) return std::nullopt;
  Walk result{walk.first};
  for (int axis = 0, made = 0; axis < from.size(); ++axis) {
    const bool slices = op.kind == Op::slice;
    const Loops& loops = (*axes)[slices ? axis : op.axes[axis]];
    const std::int64_t count = !slices ? 0 : op.step[axis] == 0 ? 1 : to[made++];
    if (!slices || (count == from[axis] && op.step[axis] >= 0)) {
      for (const Loop& loop : loops) result.append(loop);
    } else if (loops.size() == 1 && op.step[axis] >= 0) {
      result.first += op.begin[axis] * loops[0].stride;
      result.append({count, count == 1 ? 0 : op.step[axis] * loops[0].stride});
    } else {
      return std::nullopt;
    }
  }
  return result;
}

/// For each axis of `to`, the axis of `from` that it moves along and by how much. -1 for a single position.
struct Along {
  PerAxis<int> axes;
  Shape steps;
};

std::optional<Along> follow_axes(const Walk& walk, const Shape& from, const Shape& to) {
  const std::optional<std::vector<Loops>> axes = loops_by_axis(walk.loops, to);
  if (!axes) return std::nullopt;
  const Shape pitches = row_major_strides(from);
  Along along{PerAxis<int>(to.size(), -1), Shape(to.size(), 1)};
  for (int made = 0; made < to.size(); ++made) {
    if ((*axes)[made].empty()) continue;
    const std::int64_t stride = (*axes)[made][0].stride;
    int axis = 0;
    while (pitches[axis] > stride) ++axis;
    along.axes[made] = axis;
    along.steps[made] = stride / pitches[axis];
  }
  return along;
}

std::optional<Operator> guess_transpose(const Along& along, const Shape& from) {
  if (along.axes.size() != from.size()) return std::nullopt;
  Operator op{.kind = Op::transpose, .axes = along.axes};
  for (int axis = 0; axis < from.size(); ++axis) {
    if (std::ranges::count(op.axes, axis) > 0) continue;
    const auto free = std::ranges::find(op.axes, -1);
    if (free == op.axes.end() || from[axis] != 1) return std::nullopt;
    *free = axis;
  }
  return op;
}

std::optional<Operator> guess_slice(const Along& along, std::int64_t first, const Shape& from,
                                    const Shape& to) {
  const Shape pitches = row_major_strides(from);
  Operator op{.kind = Op::slice};
  int made = 0;
  for (int axis = 0; axis < from.size(); ++axis) {
    const bool followed = std::ranges::count(along.axes, axis) > 0;
    const bool kept = made < to.size() && along.axes[made] == (followed ? axis : -1);
    op.begin.push_back(first / pitches[axis] % from[axis]);
    op.step.push_back(kept ? along.steps[made] : 0);
    if (kept && (op.step[axis] > operators::max_factor ||
                 op.begin[axis] + (to[made++] - 1) * op.step[axis] >= from[axis])) {
      return std::nullopt;
    }
  }
  return made == to.size() ? std::optional(op) : std::nullopt;
}

/// The one move that makes `to` from `from` by this walk, if there is any.
std::optional<Operator> single_move(const Walk& walk, const Shape& from, const Shape& to) {
  if (walk == plain_walk(from)) return Operator{.kind = Op::reshape};
  const std::optional<Along> along = follow_axes(walk, from, to);
  if (!along) return std::nullopt;
  const bool all = volume(from) == volume(to);
  const std::optional<Operator> op =
      all ? guess_transpose(*along, from) : guess_slice(*along, walk.first, from, to);
  if (!op || (all && permuted(from, op->axes) != to)) return std::nullopt;
  return after(plain_walk(from), *op, from, to) == walk ? op : std::nullopt;
}

class Shortener {
 public:
  Shortener(Graph& graph, const std::vector<bool>& movable, const std::vector<bool>& pinned)
      : graph_(graph), movable_(movable), pinned_(pinned), uses_(graph) {}

  void start_at(PartId id) {
    if (!movable_[id] || graph_.parts[id].inputs.empty()) return;
    source_ = graph_.parts[id].inputs[0];
    visits_ = 0;
    changes_.clear();
    if (!replace(id, plain_walk(shape(source_))) || changes_.size() == 1) return;
    for (Change& change : changes_) {
      Part& part = graph_.parts[change.part];
      if (!change.op) {
        part = {};
        continue;
      }
      if (change.op->kind == part.op.kind) change.op->name = part.op.name;
      part.op = std::move(*change.op);
      part.inputs = {source_};
      describe(graph_, part);
    }
  }

 private:
  struct Change {
    PartId part;
    std::optional<Operator> op;  ///< On the source. None if the part goes.
  };

  const Shape& shape(TensorId id) const { return graph_.tensors[id].shape; }

  /// Whether the part can go, or else read the source. `read` is the walk of its input.
  bool replace(PartId id, const Walk& read) {
    if (!movable_[id] || ++visits_ > max_visits) return false;
    const Part& part = graph_.parts[id];
    const TensorId made = part.outputs[0];
    const std::optional<Walk> walk = after(read, part.op, shape(part.inputs[0]), shape(made));
    if (!walk) return false;
    const std::vector<PartId>& readers = uses_.consumers[made];
    // Several readers of a small piece would keep all of the source alive.
    const bool may_go =
        !pinned_[made] &&
        (readers.size() == 1 || (!readers.empty() && volume(shape(made)) == volume(shape(source_))));
    const std::size_t before = changes_.size();
    if (may_go && std::ranges::all_of(readers, [&](PartId reader) { return replace(reader, *walk); })) {
      changes_.push_back({id});
      return true;
    }
    changes_.resize(before);
    std::optional<Operator> op = single_move(*walk, shape(source_), shape(made));
    if (op) changes_.push_back({id, std::move(op)});
    return changes_.size() > before;
  }

  Graph& graph_;
  const std::vector<bool>& movable_;
  const std::vector<bool>& pinned_;
  const Uses uses_;  ///< Stays true of the tensors that later parts make.
  TensorId source_ = -1;
  int visits_ = 0;
  std::vector<Change> changes_;
};

}  // namespace

void shorten(Graph& graph, const std::vector<bool>& movable, const std::vector<bool>& pinned) {
  if (std::ranges::count(movable, true) < 2) return;
  Shortener shortener(graph, movable, pinned);
  for (PartId id = 0; id < graph.parts.size(); ++id) shortener.start_at(id);
}

}  // namespace sluice::moves
