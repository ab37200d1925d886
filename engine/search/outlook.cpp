#include "engine/search/outlook.h"

namespace sluice::detail {
namespace {

/// Listing trades takes about as long as this many open plans, for each row along the roll.
constexpr int plans_per_row = 10;
/// With fewer plans at a level, using trades takes longer than it saves.
constexpr int fewest_plans = 100;
constexpr std::size_t max_remembered = 1024;

}  // namespace

void Outlook::reset(const Sequence& sequence, const Cone& cone, const SearchOptions& options,
                    const Bounds& bounds) {
  sequence_ = &sequence;
  cone_ = &cone;
  options_ = &options;
  bounds_ = &bounds;
  surveyed_ = false;
  if (unbanded_trades_.size() > max_remembered) unbanded_trades_.clear();
}

void Outlook::survey(bool spilled) {
  least_anywhere_.clear();
  Allowance::Least sum{sequence_->output_bytes(cone_->levels[0].position, spilled)};
  for (const Level& level : cone_->levels) {
    sum.memory += level.part->model.scratch;
    sum.cycles = add_cycles(sum.cycles, level.part->least());
    sum.closing =
        sequence_->live[level.position] - (level.savings.empty() || spilled ? 0 : level.savings[0].bytes);
    sum.most_to_grow = level.waist.most_to_grow(0, sequence_->problem.target.capabilities.overwrite);
    least_anywhere_.push_back(sum);
  }
  reach_.build(*bounds_, spilled, least_anywhere_);
  surveyed_ = true;
}

Bytes Outlook::most_saved(const Level& level) const {
  Bytes saved = lane_->only_overwrites() ? -unlimited : 0;
  for (const Saving& saving : level.savings) {
    if (saving.reuse == Reuse::in_place ? lane_->only_overwrites() : !lane_->overwrites) continue;
    saved = std::max(saved, saving.bytes - (saving.reuse == Reuse::overwrite ? lane_->owed.memory : 0));
  }
  return saved;
}

bool Outlook::follow(const Lane& lane) {
  lane_ = &lane;
  const Level& last = cone_->levels[0];
  const bool whole = lane.roll->narrowest(0).axis == Tiling::unmoved;
  Allowance::Least sum{sequence_->output_bytes(last.position, lane.spilled), lane.prepaid};
  double width = 1;
  for (const BandPath* band : lane.bands) {
    width *= static_cast<double>(band->size()) / static_cast<double>(last.part->model.space[band->axis()]);
  }
  least_.clear();
  crossings_.clear();
  for (int level = 0; level < reach(); ++level) {
    const Level& facts = cone_->levels[level];
    if (level > 0 && whole && options_->pruning.cuts && cone_->levels[level - 1].slow_bits == 0) break;
    const Crossing& crossing = crossings_.emplace_back(lane, *cone_, level);
    if (options_->space.max_recompute > 0 && crossing.repeats > options_->space.max_recompute) break;

    const Narrowest& roll = lane.roll->narrowest(level);
    const auto loops = facts.part->least.with(crossing.loops, roll.axis, level == 0 && !whole ? 2 : 1);
    if (options_->pruning.bounds) sum.cycles = add_cycles(sum.cycles, facts.part->least(loops));
    sum.memory += facts.part->model.scratch + (level == 0 ? 0 : crossing.buffer_bytes(roll.rows));
    if (surveyed_ && !reach_.climb(level).leaps(sum.memory, sum.cycles)) break;

    sum.closing = sequence_->live[facts.position] - most_saved(facts);
    sum.most_to_grow = facts.waist.most_to_grow(width, lane.overwrites);
    least_.push_back(sum);
    if (sum.memory > sum.most_to_grow) break;
  }
  return !least_.empty();
}

/// Empty until they are listed.
Trades& Outlook::trades(int level) {
  if (!lane_->bands.empty()) return trades_[level];
  const Level& facts = cone_->levels[level];
  const Narrowest& roll = lane_->roll->narrowest(level);
  return unbanded_trades_[{facts.id, facts.escapes, roll.axis, roll.rows, roll.overlap}];
}

bool Outlook::add_trades(int first, std::int64_t plans) {
  const int depth = allowance_.depth();
  // For least memory, what is remembered from other searches must not change which schedule is found.
  if (!options_->pruning.bounds || options_->goal == Goal::least_memory) return false;
  if (plans < fewest_plans || first >= depth || least_[first].trades != nullptr) return false;
  trades_.assign(depth, {});
  std::int64_t spare = plans * (depth - first);
  for (int level = first; level < depth; ++level) {
    spare -= trades(level).empty() ? plans_per_row * crossings_[level].extent() : 0;
    if (spare < 0) return false;
  }
  for (int level = first; level < depth; ++level) {
    Trades& own = trades(level);
    if (own.empty()) list_trades(sequence_->problem, crossings_[level], lane_->roll->narrowest(level), own);
    least_[level].trades = &own;
  }
  return true;
}

void Outlook::allow(int first) {
  allowance_.build(*bounds_, lane_->spilled, least_, first);
  least_.resize(allowance_.depth());
}

}  // namespace sluice::detail
