#pragma once

#include "engine/search/cone.h"
#include "engine/search/cover.h"
#include "sluice/frontier.h"

// A plan is of use only if, at some amount of memory, it does at least as well as what is already known:
//
// - its own parts, each run alone or in a plan already found;
// - the best cover up to its end, less the best cover up to its start;
// - a whole schedule from an earlier search, less the least that all other parts could take.
//
// Memory is taken on a grid, always rounded to the safe side. Only plans that are strictly worse are
// dropped, so how much is known, which depends on timing, never changes the result.

namespace sluice::detail {

inline constexpr double endless = std::numeric_limits<double>::infinity();

/// What is known of the finished prefixes of a sequence. One thread adds to it while others read.
class Known {
 public:
  /// `rival` is a frontier to beat, or empty. If it is not, all the parts must have been prepared.
  Known(const Sequence& sequence, Bytes floor, Bytes budget, std::span<const Point> rival);

  /// Samples the cover's newest cut.
  void add(const Cover& cover);

  /// Cell c holds the amounts of memory from `corners()[c]` to `corners()[c + 1]`.
  const std::vector<Bytes>& corners() const { return corners_; }
  int cells() const { return static_cast<int>(corners_.size()) - 1; }

  /// Lowers `cycles[c]` to the best of a Pareto list at each corner.
  template <class List>
  void sample(const List& list, Bytes more_memory, double* cycles) const {
    auto entry = list.begin();
    double best = endless;
    for (std::size_t c = 0; c < corners_.size(); ++c) {
      for (; entry != list.end() && entry->memory + more_memory <= corners_[c]; ++entry) {
        best = static_cast<double>(entry->cycles);
      }
      cycles[c] = std::min(cycles[c], best);
    }
  }

  // At each corner.
  const double* prefix(int cut) const { return samples_[cut].data(); }
  const double* single(int position) const { return samples_[position + 1].data() + corners_.size(); }
  const std::vector<double>& rival() const { return rival_; }

  /// The least that the parts from `cut` on can take. Only with a rival.
  double least_after(int cut) const { return least_after_[cut]; }

 private:
  std::vector<Bytes> corners_;
  std::vector<std::vector<double>> samples_;  ///< Per cut: the covers, then the part before it alone.
  std::vector<double> rival_;
  std::vector<double> least_after_;
};

/// For the plans that end at one position: the most cycles that one can take, by level and memory.
class Bounds {
 public:
  /// Cuts up to `finished` are in `known`.
  void reset(const Sequence& sequence, const Cone& cone, const Known& known, int finished, Goal goal,
             StageCache& cache);
  /// Lets everything within the budget pass.
  void reset(const Cone& cone, const Known& known);

  /// Takes in closed plans that have been found. They count once `refresh` is called.
  void add(int level, const std::vector<ClosedPlan>& plans);
  void refresh();

  /// Negative if no plan with this much memory is of use.
  double most_cycles(int level, Bytes memory) const {
    const int c = cell(memory);
    return c < cells_ ? row(level)[c] : -1;
  }

  int cells() const { return cells_; }
  int cell(Bytes memory) const {
    const std::vector<Bytes>& corners = known_->corners();
    return static_cast<int>(std::lower_bound(corners.begin() + 1, corners.end(), memory) - corners.begin()) -
           1;
  }
  Bytes top_of(int cell) const { return known_->corners()[cell + 1]; }
  /// By cell. It never rises.
  const double* row(int level) const { return &most_[level * stride()]; }

 private:
  std::size_t stride() const { return cells_ + 1; }

  const Sequence* sequence_ = nullptr;
  const Known* known_ = nullptr;
  int cells_ = 0;
  int levels_ = 0;
  int end_ = 0;
  int finished_ = 0;
  bool memory_only_ = false;
  bool active_ = false;
  bool stale_ = false;
  std::vector<double> unfinished_;  ///< Per level whose part is not finished: that part, run whole.
  std::vector<double> local_;       ///< Per level and corner: the best known for those parts.
  std::vector<double> covered_;     ///< Per corner: the best known up to the end.
  std::vector<double> most_;
};

/// Whether a partial plan can still grow into one that is of use. It compares the plan's excess over a lower
/// bound with the room that those bounds leave at the levels to come.
class Allowance {
 public:
  /// Lower bounds for a plan that starts at one level.
  struct Least {
    Bytes memory = 0;  ///< While it is open.
    double cycles = 0;
    Bytes closing = 0;  ///< What closing it there adds to its memory.
  };

  struct Step {
    Bytes memory = 0;
    double cycles = 0;
  };

  /// Walks along the steps of one level, for rising amounts of memory.
  class Test {
   public:
    Test(std::span<const Step> steps, const Least& least)
        : step_(steps.data()), end_(step_ + steps.size()), memory_(least.memory), cycles_(least.cycles) {}

    /// Negative if nothing with that much memory passes.
    double most_cycles(Bytes memory) {
      while (step_ != end_ && step_->memory < memory - memory_) ++step_;
      return step_ == end_ ? -1 : step_->cycles + cycles_;
    }

   private:
    const Step* step_;
    const Step* end_;
    Bytes memory_;
    double cycles_;
  };

  /// `least` has an entry for each of the first levels, and must outlive the tests.
  void build(const Bounds& bounds, std::span<const Least> least);

  /// No plan with more levels than this is of use.
  int depth() const { return depth_; }
  /// For plans that start at `level`, to be closed there or grown.
  Test test(int level) const {
    return {std::span(steps_).subspan(spans_[level].begin, spans_[level].size()), least_[level]};
  }

 private:
  std::span<const Least> least_;
  std::vector<Step> steps_;  ///< Runs of falling cycles at rising memory.
  std::vector<Range> spans_;
  std::vector<Step> own_;
  int depth_ = 0;
};

}  // namespace sluice::detail
