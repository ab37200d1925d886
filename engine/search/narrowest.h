#pragma once

#include "engine/search/cone.h"

namespace sluice::detail {

/// What holds of a roll at one level of a cone, whatever the choices on the way there.
struct Narrowest {
  int axis = Tiling::unmoved;  ///< If any choice lets the roll reach the level's part.
  std::int64_t rows = 1;       ///< The fewest that its output's buffer can hold.
  std::int64_t overlap = 0;    ///< The fewest of those that one step shares with the next.
};

/// Follows a roll down a cone without making any choice. Where branches join, the longer one runs ahead, and
/// the tensor that they share must hold all the rows in between.
class NarrowestPath {
 public:
  void reset(const Cone& cone, int axis);

  const Narrowest& at(int level) {
    while (level >= std::ssize(levels_)) extend();
    return levels_[level];
  }

 private:
  /// What an open tensor is asked for at one tick. Rows are counted from where the roll stands.
  struct Window {
    int axis = Tiling::unmoved;
    std::int64_t rows = 1;    ///< At least.
    double newest_least = 0;  ///< The newest row is no earlier than this,
    double newest_most = 0;   ///< and no later than this.
    double kept = 1;          ///< The next tick starts at this row or before.
    bool fractional = false;  ///< Whether the advance may be.
  };

  Window ask(const Level& level, int input) const;
  void extend();

  const Cone* cone_ = nullptr;
  std::vector<Narrowest> levels_;
  Window made_;  ///< At the last of the levels.
  PerOpen<Window> asked_;
};

}  // namespace sluice::detail
