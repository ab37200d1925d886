#include "engine/search/merger.h"

namespace sluice::detail {
namespace {

/// An open plan takes about as long as this many stairs.
constexpr int stairs_per_plan = 4;
/// Listing trades takes about as long as this many open plans, for each row along the roll.
constexpr int plans_per_row = 20;

}  // namespace

EndPlans Merger::run(const Job& job) {
  job_ = &job;
  findings_.reset(cone_);
  SearchSpace space = job.options.space;
  const bool hurried = stopped();
  if (hurried) space.max_cascade = 1;
  cone_.build(job.sequence, job.end, space);
  const bool bounded = job.options.pruning.bounds && !hurried;
  finished_ = bounded ? job.finished.load() : job.end;
  if (bounded) {
    bounds_.reset(cone_, job.cover, finished_, job.rival, job.options);
  } else {
    bounds_.reset(cone_, job.cover);
  }
  add_view();
  least_anywhere_.clear();
  no_roll_.reset(cone_, job.cache, Tiling::unmoved);
  const bool may_spill = !cone_.spillable_outputs.empty();
  search({.roll = &no_roll_});
  if (may_spill) search({.roll = &no_roll_, .spilled = true});

  const PartFacts& last = *cone_.levels[0].part;
  if (hurried || last.model.divisible_axes == 0 || space.max_axes == 0) return collect();
  const int rank = static_cast<int>(last.sizes.size());
  band_paths_.resize(std::max<std::size_t>(band_paths_.size(), rank));
  rolls_.resize(band_paths_.size());
  for (int axis = 0; axis < rank; ++axis) {
    rolls_[axis].reset(cone_, job.cache, axis);
    const Sizes& sizes = last.sizes[axis];
    band_paths_[axis].resize(std::max(band_paths_[axis].size(), sizes.size()));
    for (int i = 1; i < sizes.size(); ++i) band_paths_[axis][i].reset(cone_, job.cache, axis, sizes[i]);
  }
  search_striped(false);
  if (may_spill) search_striped(true);
  return collect();
}

void Merger::search_striped(bool spilled) {
  find_reach(spilled);
  // Fewer loops and larger bands come first: they are faster, so they bound the rest.
  for (int bands = 0; bands < job_->options.space.max_axes && reach_.depth() > 0; ++bands) {
    Lane lane{.spilled = spilled};
    search_lanes(lane, bands, 0);
  }
}

/// Takes in the covers that other threads have completed since. Returns whether there were any.
bool Merger::catch_up() {
  if (finished_ == job_->end || finished_ == job_->finished) return false;
  finished_ = job_->finished;
  bounds_.reset(cone_, job_->cover, finished_, job_->rival, job_->options);
  if (!least_anywhere_.empty()) bounds_.shorten(reach_.depth());
  findings_.tighten(bounds_, true);
  return true;
}

/// Tightens the bounds, unless that would cost more than the search since the last time.
bool Merger::tighten() {
  if (!catch_up()) {
    if (open_plans - open_at_refresh_ < (bounds_.effort() + allowance_.effort()) / stairs_per_plan)
      return false;
    findings_.tighten(bounds_);
  }
  open_at_refresh_ = open_plans;
  return true;
}

bool Merger::stopped() const {
  return job_->stopped(std::ssize(findings_.store.links) * static_cast<Bytes>(sizeof(Link)));
}

void Merger::add_view() {
  const Sequence& sequence = job_->sequence;
  if (!sequence.reuse.view(job_->end)) return;
  const Part& part = sequence.timeline.part(job_->end);
  const auto away = [&](TensorId id) { return !sequence.problem.tensors[id].can_be_fast(); };
  if (std::any_of(part.inputs.begin(), part.inputs.end(), away) ||
      std::any_of(part.outputs.begin(), part.outputs.end(), away)) {
    return;
  }
  findings_.store.links.push_back({});
  findings_.store.stripes.push_back(cone_.levels[0].part->model.space);
  added_.assign(1, {sequence.live[job_->end], 0, 0, Reuse::view});
  findings_.file(0, 0, false, added_);
}

void Merger::find_reach(bool spilled) {
  findings_.tighten(bounds_);
  least_anywhere_.clear();
  Allowance::Least sum{job_->sequence.output_bytes(job_->end, spilled)};
  for (const Level& level : cone_.levels) {
    sum.memory += level.part->model.scratch;
    sum.cycles = add_cycles(sum.cycles, level.part->least());
    sum.closing =
        job_->sequence.live[level.position] - (level.savings.empty() || spilled ? 0 : level.savings[0].bytes);
    sum.most_to_grow = level.waist.most_to_grow(0, job_->sequence.problem.target.capabilities.overwrite);
    least_anywhere_.push_back(sum);
  }
  reach_.build(bounds_, spilled, least_anywhere_);
  if (cone_.spillable_outputs.empty()) bounds_.shorten(reach_.depth());
}

/// Adds `bands` more band loops and then a roll, each on a later axis than the one before.
void Merger::search_lanes(Lane& lane, int bands, int first_axis) {
  const PerAxis<Sizes>& sizes = cone_.levels[0].part->sizes;
  for (int axis = first_axis; axis + bands < sizes.size(); ++axis) {
    if (bands == 0 && sizes[axis].size() > 1) {
      lane.roll = &rolls_[axis];
      search_variants(lane);
    }
    for (int i = 1; bands > 0 && i < sizes[axis].size(); ++i) {
      lane.bands.push_back(&band_paths_[axis][i]);
      search_lanes(lane, bands - 1, axis + 1);
      lane.bands.pop_back();
    }
  }
}

void Merger::search_variants(Lane lane) {
  const Problem& problem = job_->sequence.problem;
  const std::vector<TensorId>& outputs = cone_.levels[0].part->model.part.outputs;
  const int outermost = lane.bands.empty() ? lane.roll->narrowest(0).axis : lane.bands[0]->axis();
  lane.overwrites = !lane.spilled && problem.target.capabilities.overwrite && outermost != Tiling::unmoved &&
                    outermost == row_axis(problem.graph.tensors[outputs[0]].shape);
  if (lane.only_overwrites()) search({.roll = lane.roll});
  search(lane);
}

/// What an overwrite has yet to pay for staging one stripe when it closes.
Bytes Merger::staging(const Lane& lane) const {
  if (!lane.overwrites || lane.bands.empty()) return 0;
  const PartModel& last = cone_.levels[0].part->model;
  return row_bytes(last.graph.tensors[last.part.outputs[0]], lane.bands[0]->size(), last.target);
}

/// Bounds the lane's plans level by level, as deep as any could be of use. False if none can be.
bool Merger::look_ahead(const Lane& lane) {
  const SearchOptions& options = job_->options;
  const bool reach_known = !least_anywhere_.empty();
  const int depth = reach_known ? reach_.depth() : static_cast<int>(cone_.levels.size());
  const Bytes staged = staging(lane);
  Allowance::Least sum{job_->sequence.output_bytes(job_->end, lane.spilled),
                       lane.only_overwrites() ? write_back_cycles(cone_.levels[0].part->model) : 0};
  double width = 1;
  for (const BandPath* band : lane.bands) {
    width *= static_cast<double>(band->size()) /
             static_cast<double>(cone_.levels[0].part->model.space[band->axis()]);
  }
  least_.clear();
  crossings_.clear();
  for (int level = 0; level < depth; ++level) {
    const Level& facts = cone_.levels[level];
    if (level > 0 && lane.roll == &no_roll_ && options.pruning.cuts && cone_.levels[level - 1].slow_bits == 0)
      break;
    const Crossing& crossing = crossings_.emplace_back(lane, cone_, level);
    if (options.space.max_recompute > 0 && crossing.repeats > options.space.max_recompute) break;

    const Narrowest& roll = lane.roll->narrowest(level);
    const auto loops =
        facts.part->least.with(crossing.loops, roll.axis, level == 0 && roll.axis != Tiling::unmoved ? 2 : 1);
    if (options.pruning.bounds) sum.cycles = add_cycles(sum.cycles, facts.part->least(loops));
    sum.memory += facts.part->model.scratch + (level == 0 ? 0 : crossing.buffer_bytes(roll.rows));
    if (reach_known && !reach_.climb(level).leaps(sum.memory, sum.cycles)) break;

    Bytes saved = lane.only_overwrites() ? -unlimited : 0;
    for (const Saving& saving : facts.savings) {
      if (saving.reuse == Reuse::in_place ? lane.only_overwrites() : !lane.overwrites) continue;
      saved = std::max(saved, saving.bytes - (saving.reuse == Reuse::overwrite ? staged : 0));
    }
    sum.closing = job_->sequence.live[facts.position] - saved;
    sum.most_to_grow = facts.waist.most_to_grow(width, lane.overwrites);
    least_.push_back(sum);
    if (sum.memory > sum.most_to_grow) break;
  }
  if (least_.empty()) return false;
  tighten();
  allowance_.build(bounds_, lane.spilled, least_);
  return allowance_.depth() > 0;
}

/// Lists the trades of the levels from `first` on, once that is quicker than growing `plans` at each.
bool Merger::add_trades(const Lane& lane, int first, std::int64_t plans) {
  const int depth = allowance_.depth();
  if (!job_->options.pruning.bounds || first >= depth || least_[first].trades != nullptr) return false;
  std::int64_t spare = plans * (depth - first);
  for (int level = first; level < depth; ++level) {
    spare -= plans_per_row * crossings_[level].extent();
    if (spare < 0) return false;
  }
  trades_.resize(std::max<std::size_t>(trades_.size(), depth));
  for (int level = first; level < depth; ++level) {
    list_trades(job_->sequence.problem, crossings_[level], lane.roll->narrowest(level), trades_[level]);
    least_[level].trades = &trades_[level];
  }
  return true;
}

void Merger::search(const Lane& lane) {
  if (!look_ahead(lane) || (lane.roll != &no_roll_ && stopped())) return;
  const Growth::Context context{job_->sequence,  cone_, job_->options, job_->cache,
                                findings_.store, lane,  crossings_,    allowance_};
  growth_.start(context);
  for (int level = 0; !growth_.groups().empty(); growth_.grow()) {
    const std::int64_t before = open_plans;
    for (const OpenGroup& group : growth_.groups()) close(lane, level, group);
    if (++level >= allowance_.depth()) break;
    const bool traded = add_trades(lane, level + 1, open_plans - before);
    if (tighten() || traded) {
      allowance_.build(bounds_, lane.spilled, std::span(least_).first(allowance_.depth()), level);
    }
    if (level >= allowance_.depth() || stopped()) break;
  }
}

void Merger::close(const Lane& lane, int level, const OpenGroup& group) {
  const Level& facts = cone_.levels[level];
  open_plans += std::ssize(group.plans);
  if ((facts.slow_bits & ~group.away) != 0) return;
  const auto close_with = [&](const Saving& saving, Bytes staged, Cycles more_cycles) {
    const Bytes more_memory = job_->sequence.live[facts.position] - saving.bytes + staged;
    Climb climb(bounds_.most(level, lane.spilled));
    if (!climb.leaps(group.plans.front().memory + more_memory, group.plans.back().cycles)) return;
    added_.clear();
    for (std::int32_t i = 0; i < group.plans.size(); ++i) {
      const ClosedPlan plan{group.plans[i].memory + more_memory,
                            add_cycles(group.plans[i].cycles, more_cycles), group.first_link + i,
                            saving.reuse, saving.tensor};
      if (climb.passes(plan.memory, plan.cycles)) added_.push_back(plan);
    }
    findings_.file(level, group.away & cone_.spillable_bits, lane.spilled, added_);
  };
  // The largest saving of a kind beats the others.
  const auto best = [&](Reuse reuse) {
    const auto found = std::find_if(facts.savings.begin(), facts.savings.end(), [&](const Saving& saving) {
      return saving.reuse == reuse && (saving.needs_fast & group.away) == 0 && !lane.spilled;
    });
    return found == facts.savings.end() ? nullptr : &*found;
  };
  if (!lane.only_overwrites()) {
    const Saving* in_place = best(Reuse::in_place);
    close_with(in_place != nullptr ? *in_place : Saving{}, 0, 0);
  }
  if (const Saving* overwrite = lane.overwrites ? best(Reuse::overwrite) : nullptr) {
    close_with(*overwrite, staging(lane),
               lane.only_overwrites() ? 0 : write_back_cycles(cone_.levels[0].part->model));
  }
}

EndPlans Merger::collect() {
  // For least memory, the bounds let through only what beats the plans found, so not those plans themselves.
  const bool filters = job_->options.goal != Goal::least_memory;
  if (filters && !catch_up()) findings_.tighten(bounds_);
  EndPlans kept = findings_.collect(filters ? &bounds_ : nullptr);
  for (const ClosedGroup& group : kept.groups) closed_plans += std::ssize(group.plans);
  return kept;
}

}  // namespace sluice::detail
