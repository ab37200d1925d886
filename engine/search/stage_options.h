#pragma once

#include "engine/cascade/geometry.h"
#include "engine/search/problem.h"

namespace sluice::detail {

/// One part, moving in one way, with its operands in given regions. Its cost depends on nothing else.
struct StageKey {
  enum class Output { fast, usual, spilled };

  PartId part = 0;
  unsigned away = 0;  ///< A bit for each spillable or slow input that is not in the fast region.
  Output output = Output::fast;
  Tilings tilings;

  bool operator==(const StageKey& other) const;
  std::size_t hash() const;
};

StageOptions stage_options(const Problem& problem, const StageKey& key, int max_recompute);

/// Remembers `stage_options`, so that plans that end in different parts share them.
class StageCache {
 public:
  virtual ~StageCache() = default;
  /// The result stays valid as long as the cache does.
  virtual const StageOptions& options(const StageKey& key) = 0;
};

}  // namespace sluice::detail
