#pragma once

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
  PerOpen<Tiling> asked;  ///< Along the roll. The lane fixes the bands.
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
    EndPlans& store;  ///< Gets the links and stripes.
  };

  /// Makes the plans of the last part alone. All three must last until the lane is done.
  void start(const Context& context, const Lane& lane, const Allowance& allowance);
  /// Prepends the next level to every plan.
  void grow();

  std::span<const OpenGroup> groups() const { return std::span(groups_).first(size_); }

 private:
  /// The plans to which the new part is prepended in the same way, before it is paid for.
  struct Junction {
    Tiling made;
    PerOpen<Tiling> asked;  ///< Its first entry is stale.
    AwayBits away = 0;
    const StageOptions* options = nullptr;
    std::vector<OpenPlan> plans;
  };

  void begin_level(int level);
  void end_level();
  void choose_rows(const OpenGroup& group);
  void offer(const OpenGroup& group, const Production& production, std::int32_t rows);
  Junction& junction(const OpenGroup& group, const Tiling& made, AwayBits away);
  void pay(const Junction& junction);
  bool worth_growing(const OpenGroup& group) const;
  void unite(std::vector<OpenPlan>& plans);

  const Context* context_ = nullptr;
  const Lane* lane_ = nullptr;
  const Allowance* allowance_ = nullptr;
  int level_ = 0;
  StageKey key_;
  // Entries past the sizes are kept for their storage.
  std::vector<OpenGroup> groups_;
  std::size_t size_ = 0;
  std::vector<Junction> junctions_;
  std::size_t junction_count_ = 0;
  OpenGroup seed_;
  std::vector<OpenPlan> added_;
  std::vector<OpenPlan> scratch_;
};

/// The order in which ties fall: by the first part's choices, then the next one's.
bool earlier(Link a, Link b, const std::vector<Link>& links);

}  // namespace sluice::detail
