#include "engine/search/merger.h"

namespace sluice::detail {
namespace {

/// An open plan takes about as long as this many stairs.
constexpr int stairs_per_plan = 4;

}  // namespace

std::optional<EndPlans> Merger::run(const Job& job) {
  job_ = &job;
  findings_.clear();
  informed_ = 0;
  shared_ = job.crew != nullptr && job.crew->joined();
  leaving_ = spilling_ = false;
  lane_number_.reset();
  SearchSpace space = job.options.space;
  const bool hurried = !shared_ && stopped();
  if (hurried) space.max_cascade = 1;
  cone_.build(job.sequence, job.end, space);
  const bool bounded = job.options.pruning.bounds && !hurried;
  finished_ = bounded ? job.finished.load() : job.end;
  if (bounded) {
    bounds_.reset(cone_, job.cover, finished_, job.rival, job.options);
  } else {
    bounds_.reset(cone_, job.cover);
  }
  outlook_.reset(job.sequence, cone_, job.options, bounds_);
  if (!shared_) search_whole();
  work_at_start_ = work();
  if (!hurried && cone_.levels[0].part->model.divisible_axes != 0 && space.max_axes > 0) search_striped();
  return collect();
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
  findings_.links.push_back({});
  added_.assign(1, {sequence.live[job_->end], 0, 0, Reuse::view});
  findings_.file(cone_, 0, 0, false, added_);
}

void Merger::search_whole() {
  add_view();
  no_roll_.reset(cone_, job_->cache, Tiling::unmoved);
  search({.roll = &no_roll_});
  if (cone_.spillable_outputs.empty()) return;
  spilling_ = true;
  inform();
  search({.roll = &no_roll_, .spilled = true});
}

void Merger::search_striped() {
  const PartFacts& last = *cone_.levels[0].part;
  const int rank = static_cast<int>(last.sizes.size());
  band_paths_.resize(std::max<std::size_t>(band_paths_.size(), rank));
  rolls_.resize(band_paths_.size());
  for (int axis = 0; axis < rank; ++axis) {
    rolls_[axis].reset(cone_, job_->cache, axis);
    const Sizes& sizes = last.sizes[axis];
    band_paths_[axis].resize(std::max(band_paths_[axis].size(), sizes.size()));
    for (int i = 1; i < sizes.size(); ++i) band_paths_[axis][i].reset(cone_, job_->cache, axis, sizes[i]);
  }
  for (const bool spilled : {false, true}) {
    if (leaving_ || (spilled && cone_.spillable_outputs.empty())) return;
    spilling_ = spilled;
    inform();
    outlook_.survey(spilled);
    if (cone_.spillable_outputs.empty()) bounds_.shorten(outlook_.reach());
    // Fewer loops and larger bands come first: they are faster, so they bound the rest.
    for (int bands = 0; bands < job_->options.space.max_axes && outlook_.reach() > 0; ++bands) {
      search_lanes({.spilled = spilled}, bands, 0);
    }
  }
}

/// Adds `bands` more band loops and then a roll, each on a later axis than the one before.
void Merger::search_lanes(const Lane& lane, int bands, int first_axis) {
  const PerAxis<Sizes>& sizes = cone_.levels[0].part->sizes;
  Lane inner = lane;
  for (int axis = first_axis; axis + bands < sizes.size(); ++axis) {
    if (bands == 0 && sizes[axis].size() > 1) {
      inner.roll = &rolls_[axis];
      search_variants(inner, axis);
    }
    for (int i = 1; bands > 0 && i < sizes[axis].size(); ++i) {
      inner.bands.push_back(&band_paths_[axis][i]);
      inner.code = with_loop(lane.code, axis, i);
      search_lanes(inner, bands - 1, axis + 1);
      inner.bands.pop_back();
    }
  }
}

void Merger::search_variants(Lane lane, int axis) {
  const Target& target = job_->sequence.problem.target;
  const PartModel& last = cone_.levels[0].part->model;
  const Tensor& output = last.graph.tensors[last.part.outputs[0]];
  // A crew needs numbers that rise in the order of the search, as those of stripes do.
  const std::int64_t number = std::int64_t{lane.spilled} << 32 | with_loop(lane.code, axis, 0);
  const int outermost = lane.bands.empty() ? axis : lane.bands[0]->axis();
  if (!lane.spilled && target.capabilities.overwrite && outermost == row_axis(output.shape)) {
    const Cycles writing_back = write_back_cycles(plain_bytes(output), target);
    if (lane.bands.empty()) {
      if (claim(number)) search(lane);
      lane.prepaid = writing_back;
    } else {
      lane.owed = {row_bytes(output, lane.bands[0]->size(), target), writing_back};
    }
    lane.overwrites = true;
  }
  if (claim(number + 1)) search(lane);
}

void Merger::search(const Lane& lane) {
  if (!outlook_.follow(lane)) return;
  tighten();
  outlook_.allow(0);
  const Allowance& allowance = outlook_.allowance();
  if (allowance.depth() == 0 || (lane.roll != &no_roll_ && stopped())) return;
  const Growth::Context context{job_->sequence,  cone_, job_->options,        job_->cache,
                                findings_.links, lane,  outlook_.crossings(), allowance};
  growth_.start(context);
  for (int level = 0; !growth_.groups().empty(); growth_.grow()) {
    const std::int64_t before = open_plans;
    for (const OpenGroup& group : growth_.groups()) close(lane, level, group);
    call_crew();
    if (++level >= allowance.depth()) break;
    const bool traded = outlook_.add_trades(level + 1, open_plans - before);
    if (tighten(allowance.effort()) || traded) outlook_.allow(level);
    if (level >= allowance.depth() || stopped()) break;
  }
}

void Merger::close(const Lane& lane, int level, const OpenGroup& group) {
  const Level& facts = cone_.levels[level];
  open_plans += std::ssize(group.plans);
  if ((facts.slow_bits & ~group.away) != 0) return;
  const auto close_with = [&](const Saving& saving, const Point& owed) {
    const Bytes more_memory = job_->sequence.live[facts.position] - saving.bytes + owed.memory;
    Climb climb(bounds_.most(level, lane.spilled));
    if (!climb.leaps(group.plans.front().memory + more_memory, group.plans.back().cycles)) return;
    added_.clear();
    for (std::int32_t i = 0; i < group.plans.size(); ++i) {
      const ClosedPlan plan{group.plans[i].memory + more_memory,
                            add_cycles(group.plans[i].cycles, owed.cycles), group.first_link + i,
                            saving.reuse, saving.tensor};
      if (climb.passes(plan.memory, plan.cycles)) added_.push_back(plan);
    }
    findings_.file(cone_, level, group.away & cone_.spillable_bits, lane.spilled, added_);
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
    close_with(in_place != nullptr ? *in_place : Saving{}, {});
  }
  if (const Saving* overwrite = lane.overwrites ? best(Reuse::overwrite) : nullptr)
    close_with(*overwrite, lane.owed);
}

std::optional<EndPlans> Merger::collect() {
  if (shared_) {
    job_->crew->meet([&](Findings& all) { findings_.give(all); });
    if (!job_->crew->leave(!leaving_)) return std::nullopt;
    job_->crew->meet([&](Findings& all) { std::swap(findings_, all); });
    shared_ = false;
  }
  // For least memory, the bounds let through only what beats the plans found, so not those plans themselves.
  const bool filters = job_->options.goal != Goal::least_memory;
  if (filters && !catch_up()) inform();
  if (filters && !cone_.spillable_outputs.empty()) bounds_.refresh(!spilling_);
  EndPlans kept = findings_.collect(filters ? &bounds_ : nullptr);
  for (const ClosedGroup& group : kept.groups) closed_plans += std::ssize(group.plans);
  return kept;
}

/// Passes on to the bounds what it has found, and its crew has.
void Merger::inform() {
  if (shared_) {
    job_->crew->meet([&](Findings& all) {
      findings_.give(all);
      all.inform(bounds_, informed_);
    });
  } else {
    findings_.inform(bounds_, informed_);
  }
  bounds_.refresh(spilling_);
}

/// Takes in the covers that other threads have completed since. Returns whether there were any.
bool Merger::catch_up() {
  if (finished_ == job_->end || finished_ == job_->finished) return false;
  finished_ = job_->finished;
  bounds_.reset(cone_, job_->cover, finished_, job_->rival, job_->options);
  bounds_.shorten(outlook_.reach());
  informed_ = 0;
  inform();
  return true;
}

/// Tightens the bounds, unless that would cost more than the search since the last time.
bool Merger::tighten(std::int64_t more_effort) {
  if (!catch_up()) {
    if (open_plans - open_at_refresh_ < (bounds_.effort() + more_effort) / stairs_per_plan) return false;
    inform();
  }
  open_at_refresh_ = open_plans;
  return true;
}

bool Merger::claim(std::int64_t lane) {
  lane_number_ = lane;
  if (!shared_) return true;
  const Crew::Claim claim = leaving_ ? Crew::Claim::leave : job_->crew->claim(lane);
  leaving_ = claim == Crew::Claim::leave;
  return claim == Crew::Claim::granted;
}

/// Opens the lanes that are left to other mergers, once this end has turned out to be a long one.
void Merger::call_crew() {
  if (shared_ || job_->crew == nullptr || !lane_number_ || work() - work_at_start_ < job_->patience) return;
  job_->crew->call(*lane_number_, findings_);
  shared_ = true;
  informed_ = 0;
}

/// In open plans, of which a few take as long as costing a stripe.
std::int64_t Merger::work() const { return open_plans + 4 * costed(); }

bool Merger::stopped() const {
  return job_->stopped(std::ssize(findings_.links) * static_cast<Bytes>(sizeof(Link)));
}

}  // namespace sluice::detail
