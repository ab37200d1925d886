#include "parallel/open_plans.h"

namespace sluice::detail {
namespace {

constexpr int parts_per_shard = 16;
/// All threads read the count of bytes, so it changes seldom.
constexpr int counted_together = 256;

}  // namespace

OpenPlans::OpenPlans(const Problem& problem, int max_recompute)
    : problem_(problem),
      max_recompute_(max_recompute),
      shards_(ceil_div(std::ssize(problem.graph.parts), parts_per_shard)) {}

/// Entries never move or change, so they can be read after their lock is released. None is held while `make`
/// runs, because that calls the host's cost model.
template <class Map, class Make>
const typename Map::mapped_type& OpenPlans::remembered(Shard& shard, Map& map,
                                                       const typename Map::key_type& key, Make make) {
  typename Map::const_accessor entry;
  if (!map.find(entry, key) && map.emplace(entry, key, make()) && map.size() % counted_together == 0) {
    shard.bytes += counted_together * sizeof *entry;
    bytes_held_ += counted_together * sizeof *entry;
  }
  return entry->second;
}

const LoopWork& OpenPlans::loop(PartId part, const Tiling& tiling) {
  Shard& shard = shards_[part / parts_per_shard];
  return remembered(shard, shard.loops, {part, tiling},
                    [&] { return LoopWork(problem_.part(part).model, tiling); });
}

const StageOptions& OpenPlans::options(const StageKey& key) {
  Shard& shard = shards_[key.part / parts_per_shard];
  return remembered(shard, shard.options, key, [&] { return stage_options(problem_, key, max_recompute_); });
}

void OpenPlans::pass(PartId part) {
  Shard& shard = shards_[part / parts_per_shard];
  if (++shard.passed < parts_per_shard) return;
  forgotten_ += std::ssize(shard.options);
  bytes_held_ -= shard.bytes.exchange(0);
  shard.options.clear();
  shard.loops.clear();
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
