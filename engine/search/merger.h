#pragma once

#include <atomic>
#include <functional>

#include "engine/search/findings.h"
#include "engine/search/growth.h"

namespace sluice::detail {

/// Finds the closed plans that end at one position. It keeps its storage from call to call, so each thread
/// has one.
class Merger {
 public:
  struct Job {
    const Sequence& sequence;
    const SearchOptions& options;
    const Cover& cover;
    const Rival& rival;
    const std::atomic<int>& finished;  ///< The last cut of the cover that may be read. It rises meanwhile.
    int end = 0;
    StageCache& cache;
    /// Polled often, with the bytes that the job holds. Once it is true, only plans that run whole are made.
    const std::function<bool(Bytes)>& stopped;
  };

  /// Every part up to the end must have been prepared.
  EndPlans run(const Job& job);

  std::int64_t costed() const { return growth_.costed; }

  std::int64_t open_plans = 0;
  std::int64_t closed_plans = 0;

 private:
  bool catch_up();
  bool tighten();
  void add_view();
  void find_reach(bool spilled);
  void search_striped(bool spilled);
  void search_lanes(Lane& lane, int bands, int first_axis);
  void search_variants(Lane lane);
  void search(const Lane& lane);
  bool look_ahead(const Lane& lane);
  bool add_trades(const Lane& lane, int first, std::int64_t plans);
  Bytes staging(const Lane& lane) const;
  void close(const Lane& lane, int level, const OpenGroup& group);
  bool stopped() const;
  EndPlans collect();

  const Job* job_ = nullptr;
  Cone cone_;
  Bounds bounds_;
  int finished_ = 0;  ///< As the bounds know it.
  std::int64_t open_at_refresh_ = 0;
  Allowance reach_;  ///< For all lanes.
  std::vector<Allowance::Least> least_anywhere_;
  Allowance allowance_;  ///< For the current lane.
  std::vector<Allowance::Least> least_;
  std::vector<Crossing> crossings_;
  std::vector<Trades> trades_;
  PerAxis<std::vector<BandPath>> band_paths_;
  PerAxis<RollGraph> rolls_;
  RollGraph no_roll_;
  Growth growth_;
  Findings findings_;
  std::vector<ClosedPlan> added_;
};

}  // namespace sluice::detail
