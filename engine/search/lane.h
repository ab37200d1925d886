#pragma once

#include "engine/search/band_path.h"
#include "engine/search/roll_graph.h"
#include "sluice/frontier.h"

namespace sluice::detail {

/// The plans that end at one position and have the same band loops and the same axis of the roll.
struct Lane {
  boost::container::static_vector<BandPath*, max_striped_axes - 1> bands;
  StripeCode code = 0;  ///< Of the bands.
  RollGraph* roll = nullptr;
  bool spilled = false;     ///< Its outputs are.
  bool overwrites = false;  ///< Its plans may close with Reuse::overwrite.
  Cycles prepaid = 0;       ///< For that, from the start,
  Point owed;               ///< and when they do.

  /// Without bands, the staging for an overwrite depends on the stripe, so its plans have a lane of their
  /// own.
  bool only_overwrites() const { return overwrites && bands.empty(); }
};

/// What a lane's bands mean for the part at one level.
class Crossing {
 public:
  Crossing(const Lane& lane, const Cone& cone, int level);

  /// The bytes of the part's output, with `rows` on the axis of the roll.
  Bytes buffer_bytes(std::int64_t rows) const {
    if (level_->escapes) return level_->whole_bytes;
    return level_->part->buffer_size(row_elements_ * round_up(std::min(rows, extent_), granule_));
  }

  /// On the axis of the roll.
  std::int64_t extent() const { return extent_; }

  StageKey key;  ///< Without the roll and the regions of the inputs.
  LeastCycles::Loops loops;
  double repeats = 1;
  bool reaches = false;  ///< Whether a band moves along any tensor that was open.

 private:
  const Level* level_;
  std::int64_t row_elements_ = 1;
  std::int64_t extent_ = 1;
  std::int64_t granule_ = 1;
};

}  // namespace sluice::detail
