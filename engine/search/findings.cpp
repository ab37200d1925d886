#include "engine/search/findings.h"

#include <bit>
#include <tuple>
#include <utility>

#include "engine/search/pareto.h"

namespace sluice::detail {

void Findings::reset(const Cone& cone) {
  cone_ = &cone;
  store.links.clear();
  store.stripes.clear();
  buckets_.clear();
}

Findings::Bucket& Findings::bucket(int level, AwayBits away, bool spilled) {
  const auto found = std::find_if(buckets_.rbegin(), buckets_.rend(), [&](const Bucket& known) {
    return known.level == level && known.away == away && known.spilled == spilled;
  });
  if (found != buckets_.rend()) return *found;
  ClosedGroup group{cone_->levels[level].position};
  for (AwayBits bits = cone_->levels[level].boundary_bits & cone_->spillable_bits; bits != 0;
       bits &= bits - 1) {
    const int bit = std::countr_zero(bits);
    ((away >> bit & 1) != 0 ? group.spilled_inputs : group.fast_inputs).push_back(cone_->placed[bit]);
  }
  std::sort(group.spilled_inputs.begin(), group.spilled_inputs.end());
  if (spilled) group.spilled_outputs = cone_->spillable_outputs;
  return buckets_.emplace_back(Bucket{level, away, spilled, false, std::move(group)});
}

void Findings::file(int level, AwayBits away, bool spilled, const std::vector<ClosedPlan>& plans) {
  if (plans.empty()) return;
  Bucket& own = bucket(level, away, spilled);
  own.changed = true;
  unite(own.group.plans, plans, scratch_, [&](const ClosedPlan& a, const ClosedPlan& b) {
    if (a.reuse != b.reuse) return (a.reuse == Reuse::view || b.reuse == Reuse::view) == (a.reuse > b.reuse);
    return earlier(store.links[a.link], store.links[b.link], store.links);
  });
}

void Findings::tighten(Bounds& bounds, bool everything) {
  for (Bucket& own : buckets_) {
    if (std::exchange(own.changed, false) || everything) bounds.add(own.level, own.group);
  }
  bounds.refresh();
}

std::int32_t Findings::keep(std::int32_t index, EndPlans& kept) {
  if (kept_links_[index] != Link::none) return kept_links_[index];
  const auto first = static_cast<std::int32_t>(kept.links.size());
  for (;;) {
    kept_links_[index] = static_cast<std::int32_t>(kept.links.size());
    Link& link = kept.links.emplace_back(store.links[index]);
    index = link.rest;
    if (index == Link::none) {
      kept.stripes.push_back(store.stripes[link.rows]);
      link.rows = static_cast<std::int32_t>(kept.stripes.size()) - 1;
      return first;
    }
    link.rest = kept_links_[index];
    if (link.rest != Link::none) return first;
    link.rest = static_cast<std::int32_t>(kept.links.size());
  }
}

EndPlans Findings::collect(const Bounds* bounds) {
  EndPlans kept;
  kept_links_.assign(store.links.size(), Link::none);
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
    for (ClosedPlan& plan : plans) plan.link = keep(plan.link, kept);
    if (!plans.empty()) kept.groups.push_back(std::move(own.group));
  }
  return kept;
}

}  // namespace sluice::detail
