#pragma once

#include <atomic>
#include <functional>

#include "engine/search/crew.h"
#include "engine/search/growth.h"
#include "engine/search/outlook.h"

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
    Crew* crew = nullptr;       ///< Null if it must work alone.
    std::int64_t patience = 0;  ///< The work, in open plans, after which it calls the crew.
  };

  /// Every part up to the end must have been costed whole. Of a crew, only the last to leave gets the plans.
  std::optional<EndPlans> run(const Job& job);

  std::int64_t costed() const { return growth_.costed; }

  std::int64_t open_plans = 0;
  std::int64_t closed_plans = 0;

 private:
  void add_view();
  void search_whole();
  void search_striped();
  void search_lanes(const Lane& lane, int bands, int first_axis);
  void search_variants(Lane lane, int axis);
  void search(const Lane& lane);
  void close(const Lane& lane, int level, const OpenGroup& group);
  std::optional<EndPlans> collect();

  void inform();
  bool catch_up();
  bool tighten(std::int64_t more_effort = 0);

  bool claim(std::int64_t lane);
  void call_crew();
  std::int64_t work() const;
  bool stopped() const;

  const Job* job_ = nullptr;
  Cone cone_;
  PerAxis<std::vector<BandPath>> band_paths_;
  PerAxis<RollGraph> rolls_;
  RollGraph no_roll_;
  Outlook outlook_;
  Growth growth_;
  Findings findings_;
  std::vector<ClosedPlan> added_;

  Bounds bounds_;
  int finished_ = 0;              ///< As the bounds know it.
  Findings::Stamp informed_ = 0;  ///< Likewise.
  bool spilling_ = false;         ///< Whether they are for plans that spill their outputs.
  std::int64_t open_at_refresh_ = 0;

  bool shared_ = false;                      ///< Whether it has joined or called a crew.
  bool leaving_ = false;                     ///< Whether it is needed at an earlier end.
  std::optional<std::int64_t> lane_number_;  ///< Of the striped lane in hand.
  std::int64_t work_at_start_ = 0;
};

}  // namespace sluice::detail
