#include "engine/search/cone.h"

namespace sluice::detail {
namespace {

constexpr std::size_t max_placed = 64;

bool contains(const std::vector<TensorId>& ids, TensorId id) {
  return std::find(ids.begin(), ids.end(), id) != ids.end();
}

}  // namespace

/// Also fills in `placed` and `waists_`.
int Cone::depth(const Sequence& sequence, int end, const SearchSpace& space) {
  const Timeline& timeline = sequence.timeline;
  const Problem& problem = sequence.problem;
  placed.clear();
  open_.clear();
  waists_.clear();
  for (int position = end;; --position) {
    const Part& part = timeline.part(position);
    for (const TensorId id : part.inputs) {
      // One past the limit is enough to know, and keeps a very wide part from taking quadratic time.
      if (timeline.birth(id) >= 0 && open_.size() <= space.max_open && !contains(open_, id))
        open_.push_back(id);
      if (problem.tensors[id].has_choice() && !contains(placed, id)) placed.push_back(id);
    }
    const int levels = end - position + 1;
    const bool narrow = !space.through_waists && open_.size() == 1;
    waists_.push_back(narrow
                          ? Waist(sequence, std::max(end + 1 - space.max_cascade, 0), position, end, open_[0])
                          : Waist());
    if (position == 0 ||
        sequence.output_bytes(end, true) >
            waists_.back().most_to_grow(0, problem.target.capabilities.overwrite) ||
        levels == space.max_cascade || open_.size() > space.max_open ||
        placed.size() + max_placed_inputs > max_placed || !cascadable(problem.graph, part) ||
        !cascadable(problem.graph, timeline.part(position - 1))) {
      return levels;
    }
    const TensorId next = timeline.part(position - 1).outputs[0];
    const Placement placement = problem.tensors[next].placement;
    if (std::erase(open_, next) == 0 || placement == Placement::outside ||
        (placement == Placement::slow && timeline.death(next) > end)) {
      return levels;
    }
  }
}

AwayBits Cone::bit_of(TensorId tensor) const {
  const auto found = std::find(placed.begin(), placed.end(), tensor);
  return found == placed.end() ? 0 : AwayBits{1} << (found - placed.begin());
}

void Cone::add_level(const Sequence& sequence, int position, int first) {
  const Timeline& timeline = sequence.timeline;
  const Part& part = timeline.part(position);
  Level& level = levels.emplace_back();
  level.position = position;
  level.waist = waists_[levels.size() - 1];
  level.id = timeline.id(position);
  level.part = &sequence.part(position);
  PerOpen<TensorId> stay;
  if (levels.size() > 1) {
    const Level& later = levels[levels.size() - 2];
    const TensorId output = part.outputs[0];
    level.output = &timeline.graph().tensors[output];
    level.whole_bytes = sequence.problem.tensors[output].bytes;
    level.escapes = timeline.death(output) > levels[0].position;
    level.alone = std::count_if(boundary_.begin(), boundary_.end(),
                                [&](TensorId id) { return timeline.birth(id) >= 0; }) == 1;
    level.output_bit = bit_of(output);
    level.slow_bits = later.slow_bits & ~level.output_bit;
    level.boundary_bits = later.boundary_bits & ~level.output_bit;
    std::erase(boundary_, output);
    open_.erase(open_.begin());
    stay.assign(open_.begin(), open_.end());
  }
  for (const TensorId id : part.inputs) {
    const AwayBits bit = bit_of(id);
    level.inputs.push_back({-1, bit});
    level.new_bits |= bit & ~level.boundary_bits;
    level.boundary_bits |= bit;
    level.slow_bits |= bit & ~spillable_bits;
    if (timeline.graph().tensors[id].role == Role::activation) boundary_.push_back(id);
    if (timeline.birth(id) >= first && !contains(open_, id)) open_.push_back(id);
  }
  std::sort(boundary_.begin(), boundary_.end());
  boundary_.erase(std::unique(boundary_.begin(), boundary_.end()), boundary_.end());
  std::sort(open_.begin(), open_.end(),
            [&](TensorId a, TensorId b) { return timeline.birth(a) > timeline.birth(b); });
  const auto slot_of = [&](TensorId id) {
    return timeline.birth(id) < first
               ? -1
               : static_cast<int>(std::find(open_.begin(), open_.end(), id) - open_.begin());
  };
  level.open = static_cast<int>(open_.size());
  for (const TensorId id : stay) level.carried.push_back(slot_of(id));
  for (int i = 0; i < part.inputs.size(); ++i) level.inputs[i].slot = slot_of(part.inputs[i]);
}

void Cone::add_savings(const Sequence& sequence, const Trail* trail) {
  const Problem& problem = sequence.problem;
  const int end = levels[0].position;
  const Part& last = sequence.timeline.part(end);
  if (last.outputs.size() != 1 || !problem.tensors[last.outputs[0]].can_be_fast()) return;
  auto& savings = levels.back().savings;
  const auto add = [&](const Saving& saving) {
    if (saving.bytes <= 0) return;
    const auto smaller = [&](const Saving& other) { return other.bytes < saving.bytes; };
    savings.insert(std::find_if(savings.begin(), savings.end(), smaller), saving);
  };
  for (const TensorId id : boundary_) {
    if (!problem.tensors[id].can_be_fast()) continue;
    const Bytes shared = std::min(problem.tensors[id].bytes, problem.tensors[last.outputs[0]].bytes);
    if (levels.size() == 1 && sequence.reuse.in_place(end, id)) {
      add({Reuse::in_place, id, bit_of(id), shared});
    } else if (trail != nullptr && sequence.reuse.overwrite(end, id)) {
      if (const auto delay = trail->delay(id)) {
        add({Reuse::overwrite, id, bit_of(id),
             shared - row_bytes(problem.graph.tensors[last.outputs[0]], *delay, problem.target)});
      }
    }
  }
}

void Cone::build(const Sequence& sequence, int end, const SearchSpace& space) {
  const Problem& problem = sequence.problem;
  const int first = end + 1 - depth(sequence, end, space);
  spillable_bits = 0;
  for (int i = 0; i < placed.size(); ++i) {
    spillable_bits |= static_cast<AwayBits>(problem.tensors[placed[i]].placement == Placement::spillable)
                      << i;
  }
  spillable_outputs.clear();
  for (const TensorId id : sequence.timeline.part(end).outputs) {
    if (problem.tensors[id].placement == Placement::spillable) spillable_outputs.push_back(id);
  }
  levels.clear();
  boundary_.clear();
  open_.clear();
  std::optional<Trail> trail;
  if (problem.target.capabilities.overwrite && cascadable(problem.graph, sequence.timeline.part(end))) {
    trail.emplace(sequence.timeline, problem.target, end);
  }
  for (int position = end; position >= first; --position) {
    add_level(sequence, position, first);
    if (trail) trail->prepend(position);
    add_savings(sequence, trail ? &*trail : nullptr);
  }
}

}  // namespace sluice::detail
