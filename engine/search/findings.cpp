#include "engine/search/findings.h"

#include <bit>
#include <tuple>
#include <utility>

#include "engine/search/pareto.h"

namespace sluice::detail {

void Findings::clear() {
  links.clear();
  buckets_.clear();
  copied_.clear();
  now_ = given_ = 0;
}

template <class MakeGroup>
void Findings::file(const Key& key, const std::vector<ClosedPlan>& plans, MakeGroup make_group) {
  if (plans.empty()) return;
  const auto found = std::find(buckets_.rbegin(), buckets_.rend(), key);
  Bucket& own = found != buckets_.rend() ? *found : buckets_.emplace_back(Bucket{key, 0, make_group()});
  own.changed = ++now_;
  unite(own.group.plans, plans, scratch_, [&](const ClosedPlan& a, const ClosedPlan& b) {
    if (a.reuse != b.reuse) return (a.reuse == Reuse::view || b.reuse == Reuse::view) == (a.reuse > b.reuse);
    return earlier(links[a.link], links[b.link], links);
  });
}

void Findings::file(const Cone& cone, int level, AwayBits away, bool spilled,
                    const std::vector<ClosedPlan>& plans) {
  file({level, away, spilled}, plans, [&] {
    ClosedGroup group{cone.levels[level].position};
    for (AwayBits bits = cone.levels[level].boundary_bits & cone.spillable_bits; bits != 0;
         bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      ((away >> bit & 1) != 0 ? group.spilled_inputs : group.fast_inputs).push_back(cone.placed[bit]);
    }
    std::sort(group.spilled_inputs.begin(), group.spilled_inputs.end());
    if (spilled) group.spilled_outputs = cone.spillable_outputs;
    return group;
  });
}

void Findings::inform(Bounds& bounds, Stamp& seen) const {
  for (const Bucket& own : buckets_) {
    if (own.changed > seen) bounds.add(own.level, own.group);
  }
  seen = now_;
}

void Findings::give(Findings& all) {
  for (const Bucket& own : buckets_) {
    if (own.changed <= given_) continue;
    ClosedGroup group = own.group;
    std::vector<ClosedPlan> plans = std::exchange(group.plans, {});
    copy_links(plans, all.links);
    all.file(own, plans, [&] { return group; });
  }
  given_ = now_;
}

void Findings::copy_links(std::vector<ClosedPlan>& plans, std::vector<Link>& copies) {
  copied_.resize(links.size(), Link::none);
  for (ClosedPlan& plan : plans) {
    for (std::int32_t next = plan.link; next != Link::none && copied_[next] == Link::none;) {
      copied_[next] = static_cast<std::int32_t>(copies.size());
      Link& copy = copies.emplace_back(links[next]);
      next = copy.rest;
      if (next == Link::none) break;
      copy.rest = copied_[next] != Link::none ? copied_[next] : static_cast<std::int32_t>(copies.size());
    }
    plan.link = copied_[plan.link];
  }
}

EndPlans Findings::collect(const Bounds* bounds) {
  EndPlans kept;
  std::sort(buckets_.begin(), buckets_.end(), [](const Bucket& a, const Bucket& b) {
    return std::tuple(-a.level, a.away, a.spilled) < std::tuple(-b.level, b.away, b.spilled);
  });
  for (Bucket& own : buckets_) {
    std::vector<ClosedPlan>& plans = own.group.plans;
    // Plans of one part stay, because they bound the plans that end later.
    if (own.level > 0 && bounds != nullptr) {
      Climb climb(bounds->most(own.level, own.spilled));
      std::erase_if(plans, [&](const ClosedPlan& plan) { return !climb.passes(plan.memory, plan.cycles); });
    }
    copy_links(plans, kept.links);
    if (!plans.empty()) kept.groups.push_back(std::move(own.group));
  }
  return kept;
}

}  // namespace sluice::detail
