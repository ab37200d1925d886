#pragma once

#include <functional>

#include "engine/search/findings.h"

namespace sluice::detail {

/// How one merger deals with others that may share its end. Lanes are numbered in the order of the search.
class Crew {
 public:
  enum class Claim { granted, taken, leave };

  virtual ~Crew() = default;

  /// Whether it has been sent to an end that another merger began.
  virtual bool joined() const = 0;
  /// Invites others to take the lanes after this one, and to start from what `found` holds.
  virtual void call(std::int64_t lane, Findings& found) = 0;

  // These are for after joining or calling.

  /// Gives up any earlier lanes that are still free, as of no use.
  virtual Claim claim(std::int64_t lane) = 0;
  /// Lends it the findings of the whole crew.
  virtual void meet(const std::function<void(Findings&)>& use) = 0;
  /// `finished` says that no lane is left to claim. Returns whether it is the last to leave a finished end.
  virtual bool leave(bool finished) = 0;
};

}  // namespace sluice::detail
