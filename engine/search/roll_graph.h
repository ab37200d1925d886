#pragma once

#include "engine/search/closed_plans.h"
#include "engine/search/narrowest.h"

namespace sluice::detail {

/// All the ways in which a roll on one axis can pass down a cone. Bands do not change them, so all lanes
/// share the graph. It is built only as far as it is walked.
///
///     demand --choice of rows--> junction --the part's propagators--> demand at the next level
class RollGraph {
 public:
  struct Choice {
    int junction = 0;
    std::int32_t rows = 0;  ///< As in Link, or else the index of the last part's size.
    std::int64_t held = 0;  ///< The rows of the part's buffer, or of the last part's stripe.
  };

  void reset(const Cone& cone, StageCache& cache, int axis);

  const Narrowest& narrowest(int level) { return narrowest_.at(level); }

  /// The ways for a level's part to meet a demand, valid until the next call. Level 0 has only demand 0.
  std::span<const Choice> choices(int level, int demand);
  /// Whether the roll moves along any tensor of a demand.
  bool moves(int level, int demand) const { return any_moves(layers_[level].demands[demand].asked); }

  int junctions(int level) const { return static_cast<int>(layers_[level].junctions.size()); }
  const LoopSteps& steps(int level, int junction) const { return *layers_[level].junctions[junction].steps; }
  const LoopWork& work(int level, int junction);
  /// The demand on the next level.
  int next(int level, int junction);

 private:
  /// What the open tensors are asked for. The level's own output comes first.
  struct Demand {
    PerOpen<Tiling> asked;
    Range choices{-1, -1};

    explicit Demand(const PerOpen<Tiling>& tilings) : asked(tilings) {}
  };

  /// A part moving in one way, and what is asked of the other open tensors on its clock.
  struct Junction {
    PerOpen<Tiling> asked;  ///< Its own movement comes first.
    std::optional<LoopSteps> steps;
    const LoopWork* work = nullptr;  ///< Most junctions are ruled out before this is needed.
    int next = -1;

    explicit Junction(const PerOpen<Tiling>& tilings) : asked(tilings) {}
  };

  struct Layer {
    std::vector<Demand> demands;
    std::vector<std::uint64_t> demand_hashes;
    std::vector<Choice> choices;
    std::vector<Junction> junctions;
    std::vector<std::uint64_t> junction_hashes;
  };

  Layer& layer(int level);
  void choose_stripes(const Demand& demand);
  void choose_rows(int level, const Demand& demand);
  void add_choice(int level, const Demand& demand, const Production& production, std::int64_t rows);

  const Cone* cone_ = nullptr;
  StageCache* cache_ = nullptr;
  NarrowestPath narrowest_;
  std::vector<Layer> layers_;  ///< Those from `depth_` on are kept for their storage.
  int depth_ = 0;
};

}  // namespace sluice::detail
