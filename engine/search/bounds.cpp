#include "engine/search/bounds.h"

#include <cmath>
#include <utility>

namespace sluice::detail {
namespace {

constexpr double cells_per_octave = 12;
constexpr int max_cells = 64;

/// Far above the rounding of doubles, relative to the figures that are added and subtracted.
constexpr double tolerance = 1 + 0x1p-40;

}  // namespace

Known::Known(const Sequence& sequence, Bytes floor, Bytes budget, std::span<const Point> rival)
    : corners_{std::min(floor, budget)}, samples_(sequence.size() + 1) {
  const auto top = static_cast<double>(std::min(sequence.ceiling, budget));
  const double bottom = std::max({static_cast<double>(floor), top / 256, 1.0});
  const double octaves = std::log2(std::max(top / bottom, 1.0));
  const int steps = std::min(static_cast<int>(std::ceil(octaves * cells_per_octave)), max_cells);
  for (int step = 0; step <= steps && steps > 0; ++step) {
    const auto corner = static_cast<Bytes>(bottom * std::exp2(octaves * step / steps) * tolerance);
    if (corner > corners_.back() && corner < budget) corners_.push_back(corner);
  }
  corners_.push_back(budget);
  if (rival.empty()) return;
  rival_.assign(corners_.size(), endless);
  sample(rival, 0, rival_.data());
  least_after_.resize(sequence.size() + 1);
  for (int cut = sequence.size() - 1; cut >= 0; --cut)
    least_after_[cut] = least_after_[cut + 1] + sequence.part(cut).least();
}

void Known::add(const Cover& cover) {
  const int cut = cover.size();
  std::vector<double>& samples = samples_[cut];
  samples.assign(2 * corners_.size(), endless);
  for (const Cover::State& state : cover.states(cut)) sample(state.labels, 0, samples.data());
  if (cut == 0 || cover.plans(cut - 1).groups.empty()) return;
  const ClosedGroup& shortest = cover.plans(cut - 1).groups.back();
  if (shortest.first == cut - 1) sample(shortest.plans, 0, samples.data() + corners_.size());
}

void Bounds::reset(const Cone& cone, const Known& known) {
  known_ = &known;
  cells_ = known.cells();
  levels_ = static_cast<int>(cone.levels.size());
  end_ = cone.levels[0].position;
  active_ = stale_ = false;
  most_.assign(levels_ * stride(), endless);
}

void Bounds::reset(const Sequence& sequence, const Cone& cone, const Known& known, int finished, Goal goal,
                   StageCache& cache) {
  reset(cone, known);
  sequence_ = &sequence;
  finished_ = finished;
  memory_only_ = goal == Goal::least_memory;
  active_ = stale_ = true;
  local_.assign(most_.size(), endless);
  const int unfinished = std::min(levels_, end_ - finished + 1);
  unfinished_.assign(unfinished * stride(), endless);
  for (int level = 1; level < unfinished && !sequence.problem.spills; ++level) {
    const Level& facts = cone.levels[level];
    unsigned slow = 0;
    for (int i = 0; i < facts.inputs.size(); ++i) slow |= facts.inputs[i].bit != 0 ? 1U << i : 0;
    known.sample(cache.options({facts.id, slow, StageKey::Output::usual}),
                 sequence.live[facts.position] + sequence.output_bytes(facts.position, false),
                 &unfinished_[level * stride()]);
  }
}

void Bounds::add(int level, const std::vector<ClosedPlan>& plans) {
  // Plans that leave their tensors in different regions are no rivals.
  if (!active_ || sequence_->problem.spills) return;
  known_->sample(plans, 0, &local_[level * stride()]);
  stale_ = true;
}

void Bounds::refresh() {
  if (!std::exchange(stale_, false)) return;
  const int cells = cells_;
  covered_.assign(stride(), endless);
  for (int level = 0; level < levels_ && !sequence_->problem.spills; ++level) {
    const int position = end_ - level;
    double* local = &local_[level * stride()];
    if (level > 0) {
      const double* single = position < finished_ ? known_->single(position) : &unfinished_[level * stride()];
      const double* later = local - stride();
      for (int c = 0; c < cells; ++c) local[c] = std::min(local[c], later[c] + single[c]);
    }
    if (position > finished_) continue;
    const double* prefix = known_->prefix(position);
    for (int c = 0; c < cells; ++c) covered_[c] = std::min(covered_[c], prefix[c] + local[c]);
  }
  const std::vector<double>& rival = known_->rival();
  for (int c = 0; c < cells; ++c) {
    covered_[c] *= tolerance;
    if (!rival.empty())
      covered_[c] = std::min(covered_[c], rival[c] * tolerance - known_->least_after(end_ + 1));
  }
  for (int level = 0; level < levels_; ++level) {
    const int position = end_ - level;
    const double* local = &local_[level * stride()];
    const double* prefix = position <= finished_ ? known_->prefix(position) + 1 : nullptr;
    const double least_before = rival.empty() ? 0 : known_->least_after(0) - known_->least_after(position);
    double* most = &most_[level * stride()];
    double later = -1;
    for (int c = cells - 1; c >= 0; --c) {
      const double before = prefix != nullptr ? prefix[c] : least_before;
      const double own = std::min(local[c] * tolerance, covered_[c] - before);
      if (before < endless && (!memory_only_ || own == endless)) later = std::max(later, own);
      most[c] = later;
    }
  }
}

void Allowance::build(const Bounds& bounds, std::span<const Least> least) {
  least_ = least;
  steps_.clear();
  spans_.resize(least.size());
  depth_ = 0;
  Range later;
  for (int level = static_cast<int>(least.size()) - 1; level >= 0; --level) {
    const Bytes memory = least[level].memory + least[level].closing;
    const double* most = bounds.row(level);
    own_.clear();
    if (most[0] >= least[level].cycles) {
      for (int c = bounds.cell(memory); c < bounds.cells() && most[c] >= least[level].cycles; ++c) {
        if (c + 1 < bounds.cells() && most[c + 1] == most[c]) continue;
        own_.push_back({bounds.top_of(c) - memory, most[c] - least[level].cycles});
      }
    }
    if (!own_.empty()) {
      depth_ = std::max(depth_, level + 1);
      // Unite the two staircases from the top down, then turn the result round.
      const auto begin = std::ssize(steps_);
      for (auto a = std::ssize(own_), b = later.end; a > 0 || b > later.begin;) {
        const bool takes_own = b == later.begin || (a > 0 && own_[a - 1].memory >= steps_[b - 1].memory);
        const Step step = takes_own ? own_[--a] : steps_[--b];
        if (std::ssize(steps_) == begin || step.cycles > steps_.back().cycles) steps_.push_back(step);
      }
      std::reverse(steps_.begin() + begin, steps_.end());
      later = {begin, std::ssize(steps_)};
    }
    spans_[level] = later;
  }
}

}  // namespace sluice::detail
