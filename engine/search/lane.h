#pragma once

#include "engine/cascade/stage_work.h"
#include "engine/search/allowance.h"

namespace sluice::detail {

/// How one band loop passes down a cone. It involves no choices, so all lanes share it.
class BandPath {
 public:
  struct Step {
    Tiling made;
    LoopWork work;
    double elements = 1;  ///< Relative to running whole.
    bool reaches = true;  ///< Whether it moves along any tensor that was open.
  };

  void reset(const Cone& cone, int axis, std::int64_t size);
  std::int64_t size() const { return first_.advance; }
  int axis() const { return first_.axis; }
  bool reaches(int level) { return at(level).reaches; }

  const Step& at(int level) {
    while (level >= std::ssize(steps_)) extend();
    return steps_[level];
  }

 private:
  void extend();

  const Cone* cone_ = nullptr;
  Tiling first_;
  std::vector<Step> steps_;
  PerOpen<Tiling> asked_;
};

/// How far a roll can pass down a cone, and the fewest rows that it can keep there.
class RollPath {
 public:
  struct Step {
    int axis = Tiling::unmoved;
    std::int64_t rows = 0;
  };

  void reset(const Cone& cone, int axis);

  const Step& at(int level) {
    while (level >= std::ssize(steps_)) extend();
    return steps_[level];
  }

 private:
  void extend();

  const Cone* cone_ = nullptr;
  std::vector<Step> steps_;
  PerOpen<Step> asked_;
};

/// The plans that end at one position and have the same band loops and the same axis of the roll.
struct Lane {
  boost::container::static_vector<BandPath*, max_striped_axes - 1> bands;
  RollPath* roll = nullptr;
  bool spilled = false;     ///< Its outputs are.
  bool overwrites = false;  ///< Its plans may close with Reuse::overwrite.

  /// Without bands, the staging for an overwrite depends on the stripe, so it is paid for from the start.
  bool only_overwrites() const { return overwrites && bands.empty(); }

  /// The bytes of a level's output, with `rows` on the axis of the roll.
  Bytes buffer_bytes(const Cone& cone, int level, std::int64_t rows) const;

  /// What the bands mean for a level's part.
  LeastCycles::Loops loops(int level) const;
  /// A lower bound for a level's part when the roll moves it by `made`.
  Cycles least_cycles(const Cone& cone, int level, const Tiling& made) const;
};

}  // namespace sluice::detail
