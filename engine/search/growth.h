#pragma once

#include "engine/search/allowance.h"
#include "engine/search/lane.h"

namespace sluice::detail {

struct OpenPlan {
  Bytes memory = 0;  ///< Its buffers and outputs, but not what is alive when it starts.
  Cycles cycles = 0;
  Link link;

  Cycles cost() const { return cycles; }
};

/// Open plans that compete: whatever is prepended to one costs the same for the others.
struct OpenGroup {
  int demand = 0;  ///< In the lane's RollGraph. The lane fixes the bands.
  AwayBits away = 0;
  std::vector<OpenPlan> plans;  ///< A Pareto list.
  std::int32_t first_link = 0;  ///< Once the level is complete, plan i is link `first_link + i`.
};

/// Grows the open plans of one lane a level at a time: prepend a part, merge, cull.
class Growth {
 public:
  struct Context {
    const Sequence& sequence;
    const Cone& cone;
    const SearchOptions& options;
    StageCache& cache;
    std::vector<Link>& links;  ///< Gets those of the plans.
    const Lane& lane;
    std::span<const Crossing> crossings;
    const Allowance& allowance;
  };

  /// Makes the plans of the last part alone. The context must last until the lane is done.
  void start(const Context& context);
  /// Prepends the next level to every plan.
  void grow();

  std::span<const OpenGroup> groups() const { return std::span(groups_).first(group_count_); }

  std::int64_t costed = 0;  ///< Stripes, apart from those in the cache.

 private:
  /// The plans to which the new part is prepended in the same way, before it is paid for.
  struct Gathering {
    int junction = 0;
    AwayBits away = 0;
    int other = -1;       ///< The next one at the same junction.
    bool costed = false;  ///< Not until a plan might be worth the part's cost.
    StageOptions options;
    Stair least;  ///< What the part adds, at least.
    std::vector<OpenPlan> plans;
  };

  void begin_level(int level);
  void end_level();
  bool worth_growing(const OpenGroup& group) const;
  void offer(const OpenGroup& group, std::span<const OpenPlan> plans, const RollGraph::Choice& choice,
             Bytes buffer);
  void gather(Gathering& gathering, const OpenGroup& group, std::span<const OpenPlan> plans,
              std::int32_t rows, Bytes buffer);
  Gathering& gathering(int junction, AwayBits away);
  void cost(Gathering& gathering);
  void pay(const Gathering& gathering);
  OpenGroup& group(int demand, AwayBits away);
  void unite(std::vector<OpenPlan>& plans, const OpenPlan* end);

  const Context* context_ = nullptr;
  int level_ = 0;
  // Entries past the counts are kept for their storage.
  std::vector<OpenGroup> groups_;
  std::size_t group_count_ = 0;
  std::vector<Gathering> gatherings_;
  std::size_t gathering_count_ = 0;
  std::vector<int> first_gathering_;  ///< By junction.
  std::vector<OpenPlan> added_;       ///< Only ever grows.
  std::vector<OpenPlan> scratch_;
};

}  // namespace sluice::detail
