#pragma once

#include <oneapi/tbb/concurrent_hash_map.h>

#include "engine/search/stage_options.h"

namespace sluice::detail {

/// The open plans of single parts, costed once for all threads, ends and orders.
class OpenPlans : public StageCache {
 public:
  OpenPlans(const Problem& problem, int max_recompute);

  const LoopWork& loop(PartId part, const Tiling& tiling) override;
  const StageOptions& options(const StageKey& key) override;

  /// Says that this search will ask no more about a part, so that memory does not grow with the graph.
  void pass(PartId part);
  /// Starts a search.
  void rewind();

  std::int64_t costed() const;
  Bytes bytes_held() const { return bytes_held_.load(std::memory_order_relaxed); }

 private:
  using LoopKey = std::pair<PartId, Tiling>;

  struct Hash {
    static std::size_t hash(const LoopKey& key) { return mixed(mixed(0, key.first), key.second); }
    static std::size_t hash(const StageKey& key) {
      return mixed(key.away << 2 | static_cast<unsigned>(key.output),
                   reinterpret_cast<std::uintptr_t>(key.roll));
    }
    static bool equal(const auto& a, const auto& b) { return a == b; }
  };

  /// The maps of some consecutive parts, which are emptied together.
  struct Shard {
    tbb::concurrent_hash_map<LoopKey, LoopWork, Hash> loops{256};
    tbb::concurrent_hash_map<StageKey, StageOptions, Hash> options{512};
    std::atomic<Bytes> bytes = 0;
    std::atomic<int> passed = 0;
  };

  template <class Map, class Make>
  const typename Map::mapped_type& remembered(Shard& shard, Map& map, const typename Map::key_type& key,
                                              Make make);

  const Problem& problem_;
  int max_recompute_;
  std::vector<Shard> shards_;
  std::atomic<std::int64_t> forgotten_ = 0;
  std::atomic<Bytes> bytes_held_ = 0;
};

}  // namespace sluice::detail
