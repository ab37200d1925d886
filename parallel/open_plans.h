#pragma once

#include <oneapi/tbb/concurrent_hash_map.h>

#include "engine/search/stage_options.h"

namespace sluice::detail {

/// The open plans of single parts, costed once for all threads, ends and orders.
class OpenPlans : public StageCache {
 public:
  OpenPlans(const Problem& problem, int max_recompute) : problem_(problem), max_recompute_(max_recompute) {}

  const StageOptions& options(const StageKey& key) override {
    // Entries never move or change, so they can be read after their lock is released.
    if (Map::const_accessor found; map_.find(found, key)) return found->second;
    Map::const_accessor winner;
    map_.emplace(winner, key, stage_options(problem_, key, max_recompute_));
    return winner->second;
  }

  std::int64_t size() const { return static_cast<std::int64_t>(map_.size()); }
  Bytes bytes_held() const { return size() * static_cast<Bytes>(sizeof(Map::value_type)); }

 private:
  struct Hash {
    static std::size_t hash(const StageKey& key) { return key.hash(); }
    static bool equal(const StageKey& a, const StageKey& b) { return a == b; }
  };
  using Map = tbb::concurrent_hash_map<StageKey, StageOptions, Hash>;

  const Problem& problem_;
  int max_recompute_;
  Map map_;
};

}  // namespace sluice::detail
