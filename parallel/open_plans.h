#pragma once

#include <oneapi/tbb/concurrent_hash_map.h>

#include "engine/search/stage_options.h"

namespace sluice::detail {

/// The open plans of single parts, costed once for all threads, ends and orders.
class OpenPlans : public StageCache {
 public:
  OpenPlans(const Problem& problem, int max_recompute) : problem_(problem), max_recompute_(max_recompute) {}

  const LoopWork& loop(PartId part, const Tiling& tiling) override {
    return remembered(loops_, {part, tiling}, [&] { return LoopWork(problem_.part(part).model, tiling); });
  }

  const StageOptions& options(const StageKey& key) override {
    return remembered(options_, key, [&] { return stage_options(problem_, key, max_recompute_); });
  }

  std::int64_t size() const { return std::ssize(options_); }
  Bytes bytes_held() const {
    return static_cast<Bytes>(options_.size() * sizeof(Options::value_type) +
                              loops_.size() * sizeof(Loops::value_type));
  }

 private:
  using LoopKey = std::pair<PartId, Tiling>;

  struct Hash {
    static std::size_t hash(const LoopKey& key) { return mixed(mixed(0, key.first), key.second); }
    static std::size_t hash(const StageKey& key) {
      const auto word = [](const LoopWork* loop) { return reinterpret_cast<std::uintptr_t>(loop); };
      return mixed(mixed(key.away << 2 | static_cast<unsigned>(key.output), word(key.roll)),
                   word(key.bands[0]) * 31 + word(key.bands[1]));
    }
    static bool equal(const auto& a, const auto& b) { return a == b; }
  };
  using Loops = tbb::concurrent_hash_map<LoopKey, LoopWork, Hash>;
  using Options = tbb::concurrent_hash_map<StageKey, StageOptions, Hash>;

  /// Entries never move or change, so they can be read after their lock is released. None is held while
  /// `make` runs, because that calls the host's cost model.
  template <class Map, class Make>
  static const typename Map::mapped_type& remembered(Map& map, const typename Map::key_type& key, Make make) {
    typename Map::const_accessor entry;
    if (!map.find(entry, key)) map.emplace(entry, key, make());
    return entry->second;
  }

  const Problem& problem_;
  int max_recompute_;
  Loops loops_;
  Options options_;
};

}  // namespace sluice::detail
