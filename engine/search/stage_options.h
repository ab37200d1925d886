#pragma once

#include <array>

#include "engine/search/problem.h"

namespace sluice::detail {

/// One part, moving in one way, with its operands in given regions. Its cost depends on nothing else.
struct StageKey {
  enum class Output : std::uint8_t { fast, usual, spilled };

  PartId part = 0;
  std::uint8_t away = 0;  ///< A bit for each spillable or slow input that is not in the fast region.
  Output output = Output::fast;
  std::array<const LoopWork*, max_striped_axes - 1> bands{};  ///< Null where there are fewer.
  const LoopWork* roll = nullptr;

  bool operator==(const StageKey&) const = default;
};

/// Mixes one more word into a hash.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

inline std::uint64_t mixed(std::uint64_t hash, const Tiling& tiling) {
  const auto word = [](std::int64_t value, int shift) { return static_cast<std::uint64_t>(value) << shift; };
  return mixed(hash, word(tiling.axis, 56) + word(tiling.advance, 40) + word(tiling.first, 28) +
                         word(tiling.last, 14) + word(tiling.ticks.end, 0));
}

StageOptions stage_options(const Problem& problem, const StageKey& key, int max_recompute);

/// Remembers what plans that end in different parts have in common. Results last while a plan can reach their
/// part.
class StageCache {
 public:
  virtual ~StageCache() = default;
  /// The same question gets the same object, so its address can stand for it in a key.
  virtual const LoopWork& loop(PartId part, const Tiling& tiling) = 0;
  /// For stages without bands.
  virtual const StageOptions& options(const StageKey& key) = 0;
};

}  // namespace sluice::detail
