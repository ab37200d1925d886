#pragma once

#include <map>
#include <tuple>

#include "engine/search/allowance.h"

namespace sluice::detail {

/// Looks down a cone before any plan is made: the least that plans can take at each level, and so how deep
/// they could be of use. Most lanes end here.
class Outlook {
 public:
  /// Starts on a cone. They must all last until the next call.
  void reset(const Sequence& sequence, const Cone& cone, const SearchOptions& options, const Bounds& bounds);

  /// Finds how deep any lane that spills its outputs could be of use, or any that does not.
  void survey(bool spilled);
  /// As far as that is known.
  int reach() const { return surveyed_ ? reach_.depth() : static_cast<int>(cone_->levels.size()); }

  /// Turns to one lane, which must last. False if none of its plans can be of use.
  bool follow(const Lane& lane);
  /// Lists the trades of the levels from `first` on, if that is quicker than growing `plans` at each.
  bool add_trades(int first, std::int64_t plans);
  /// Builds the allowance from the bounds as they now are, for the levels from `first` on.
  void allow(int first);

  const Allowance& allowance() const { return allowance_; }
  std::span<const Crossing> crossings() const { return crossings_; }

 private:
  Bytes most_saved(const Level& level) const;
  Trades& trades(int level);

  const Sequence* sequence_ = nullptr;
  const Cone* cone_ = nullptr;
  const SearchOptions* options_ = nullptr;
  const Bounds* bounds_ = nullptr;

  bool surveyed_ = false;
  std::vector<Allowance::Least> least_anywhere_;
  Allowance reach_;

  const Lane* lane_ = nullptr;
  std::vector<Crossing> crossings_;
  std::vector<Allowance::Least> least_;
  std::vector<Trades> trades_;  ///< By level, for a lane with bands.
  /// Lanes without bands meet a part in the same way from many ends. By the part, whether its output escapes,
  /// and its Narrowest.
  std::map<std::tuple<PartId, bool, int, std::int64_t, std::int64_t>, Trades> unbanded_trades_;
  Allowance allowance_;
};

}  // namespace sluice::detail
