#pragma once

#include <array>
#include <map>

#include "engine/search/cone.h"
#include "engine/search/cover.h"
#include "engine/search/staircase.h"
#include "sluice/frontier.h"

// A plan is of use only if, at some amount of memory, it does at least as well as what is already known:
//
// - its own parts, each run alone or in a plan already found;
// - the best cover up to its end, less the best cover up to its start, with the same tensors spilled;
// - a whole schedule from an earlier search, less the least that all other parts could take.
//
// Only plans that are strictly worse are dropped, so how much is known, which depends on timing, never
// changes the result.

namespace sluice::detail {

/// A frontier from an earlier search, which this one must match or beat.
struct Rival {
  /// Unless `points` is empty, all the parts must have been prepared.
  Rival(const Sequence& sequence, std::span<const Point> points);

  std::vector<Point> points;
  std::vector<Cycles> least_before;  ///< Per cut: the least that the parts before it can take.
};

/// For the plans that end at one position: the most cycles that one can take, by level and memory.
class Bounds {
 public:
  /// Reads the cover's cuts up to `finished`. Where tensors can spill, that must be the end.
  void reset(const Cone& cone, const Cover& cover, int finished, const Rival& rival,
             const SearchOptions& options);
  /// Lets everything within the budget pass.
  void reset(const Cone& cone, const Cover& cover);

  /// Forgets all but the first levels.
  void shorten(int levels) { levels_ = std::min(levels_, levels); }
  /// Takes in closed plans that have been found. They count once `refresh` is called.
  void add(int level, const ClosedGroup& group);
  /// Updates `most` for plans whose outputs are spilled, or for the others.
  void refresh(bool spilled);
  /// The entries that the last refresh went through.
  std::int64_t effort() const { return effort_; }

  /// For plans whose outputs are spilled, or for those whose outputs are not.
  const Staircase& most(int level, bool spilled) const { return rows_[level].most[spilled ? 1 : 0]; }

 private:
  struct Known : Point {
    Cycles cost() const { return cycles; }
  };
  using List = std::vector<Known>;

  struct Row {
    List alone;  ///< The level's own part.
    List local;  ///< The parts from that one to the end.
    bool changed = false;
    std::array<Staircase, 2> most;
  };

  template <class Plans>
  void assign(List& list, const Plans& plans, Bytes more_memory) const;
  template <class Before, class After>
  void improve(List& list, const Before& before, const After& after, Bytes more_memory, Bytes limit);
  template <class Lower>
  void allow(const List& upper, const Lower& lower, Bytes from, Bytes to);
  /// Takes the stairs that `allow` has added.
  std::span<Stair> allowed();
  const std::vector<Label>& prefix(int cut) const;
  List& covered(const Spilled& spilled);
  void compose();
  void climb(int level);
  void climb_states(int level, bool spilled);

  const Cone* cone_ = nullptr;
  const Cover* cover_ = nullptr;
  int levels_ = 0;
  int end_ = 0;
  int finished_ = 0;
  bool memory_only_ = false;
  bool active_ = false;
  bool spills_ = false;
  std::array<bool, 2> stale_{};
  std::int64_t effort_ = 0;
  /// From here up, each part does its best alone. Whole covers, which are long lists, add little there.
  Bytes horizon_ = 0;
  Bytes least_so_far_ = 0;  ///< No cover of an unfinished cut needs less.
  std::vector<Row> rows_;
  List covered_;  ///< The best known up to the end, below the horizon.
  /// The same for each set of tensors that can be left spilled. Each list starts as `covered_`.
  std::map<Spilled, List> covered_spilling_;
  std::vector<Stair> stairs_;
  std::size_t stair_count_ = 0;
  Staircase merged_;
  List added_;
  List scratch_;
};

}  // namespace sluice::detail
