#include "engine/search/trades.h"

#include "engine/search/pareto.h"

namespace sluice::detail {
namespace {

/// A loop that reads no more of any input than another on this axis does.
LoopWork least_loop(const PartModel& model, int axis) {
  if (axis == Tiling::unmoved) return {model, {}};
  LoopWork loop(model, Tiling::stripes(axis, model.space[axis], model.space[axis]));
  for (int i = 0; i < loop.inputs.size(); ++i) {
    LoopWork::Reads& reads = loop.inputs[i];
    if (reads.slot < 0) continue;
    if (!gapless(model.part, i)) reads = {};
    reads.most = std::min(reads.most, 1.0);
    reads.slot = 0;
  }
  return loop;
}

void set_steps(LoopWork& loop, const PartModel& model, std::int64_t longest, std::int64_t steps) {
  const std::int64_t quantum = model.quantum[loop.axis];
  const std::int64_t rest = round_up(model.space[loop.axis] - longest, quantum);
  loop.longest = longest;
  loop.steps = static_cast<double>(steps);
  loop.padded = static_cast<double>(round_up(longest, quantum) + std::max(rest, (steps - 1) * quantum));
}

/// The bits of StageKey::away that can be set.
unsigned undecided_inputs(const Problem& problem, const Part& part) {
  unsigned bits = 0;
  for (int i = 0; i < part.inputs.size(); ++i)
    bits |= problem.tensors[part.inputs[i]].has_choice() ? 1U << i : 0;
  return bits;
}

}  // namespace

void list_trades(const Problem& problem, const Crossing& crossing, const Narrowest& roll, Trades& trades) {
  StageKey key = crossing.key;
  const PartModel& model = problem.part(key.part).model;
  LoopWork loop = least_loop(model, roll.axis);
  key.roll = &loop;
  const unsigned undecided = undecided_inputs(problem, model.part);
  trades.clear();
  Trades scratch;
  const auto add = [&](std::int64_t rows) {
    do {
      StageOptions options = stage_options(problem, key, 0);
      for (StageOption& option : options) option.memory += crossing.buffer_bytes(rows);
      unite(trades, {options.data(), options.size()}, scratch);
      key.away = (key.away - undecided) & undecided;
    } while (key.away != 0);
  };
  if (roll.axis == Tiling::unmoved) return add(1);

  const std::int64_t extent = model.space[roll.axis];
  const std::int64_t fresh = extent - roll.overlap;
  for (std::int64_t longest = 1; longest <= extent; ++longest) {
    // A larger buffer allows fewer steps, because each step keeps some rows of the one before. One trade
    // stands for all buffers that save less than an eighth of them.
    const std::int64_t fewest = ceil_div(extent, longest);
    for (std::int64_t rows = std::max(longest, std::min(roll.rows, extent));;) {
      const std::int64_t needed = ceil_div(fresh, rows - roll.overlap);
      const std::int64_t steps = std::max(needed - needed / 8, fewest);
      set_steps(loop, model, longest, steps);
      add(rows);
      if (steps == fewest) break;
      rows = ceil_div(fresh, steps - 1) + roll.overlap;
    }
  }
}

}  // namespace sluice::detail
