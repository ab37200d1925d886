#include "parallel/open_plans.h"

namespace sluice::detail {
namespace {

constexpr int parts_per_shard = 16;

}  // namespace

OpenPlans::OpenPlans(const Problem& problem, int max_recompute)
    : problem_(problem),
      max_recompute_(max_recompute),
      shards_(ceil_div(std::ssize(problem.graph.parts), parts_per_shard)) {}

/// Entries never move or change, so they can be read after their lock is released. None is held while `make`
/// runs, because that calls the host's cost model.
template <class Map, class Make>
const typename Map::mapped_type& OpenPlans::remembered(Map& map, const typename Map::key_type& key,
                                                       Make make) {
  typename Map::const_accessor entry;
  if (!map.find(entry, key) && map.emplace(entry, key, make())) {
    bytes_held_.fetch_add(sizeof *entry, std::memory_order_relaxed);
  }
  return entry->second;
}

const LoopWork& OpenPlans::loop(PartId part, const Tiling& tiling) {
  return remembered(shards_[part / parts_per_shard].loops, {part, tiling},
                    [&] { return LoopWork(problem_.part(part).model, tiling); });
}

const StageOptions& OpenPlans::options(const StageKey& key) {
  return remembered(shards_[key.part / parts_per_shard].options, key,
                    [&] { return stage_options(problem_, key, max_recompute_); });
}

void OpenPlans::pass(PartId part) {
  Shard& shard = shards_[part / parts_per_shard];
  if (++shard.passed < parts_per_shard) return;
  forgotten_ += std::ssize(shard.options);
  const auto empty = [&]<class Map>(Map& map) {
    bytes_held_ -= static_cast<Bytes>(map.size() * sizeof(typename Map::value_type));
    map.clear();
  };
  empty(shard.options);
  empty(shard.loops);
}

void OpenPlans::rewind() {
  for (Shard& shard : shards_) shard.passed = 0;
}

std::int64_t OpenPlans::costed() const {
  std::int64_t count = forgotten_;
  for (const Shard& shard : shards_) count += std::ssize(shard.options);
  return count;
}

}  // namespace sluice::detail
