#include "parallel/crews.h"

namespace sluice::detail {

Crews::Member::Member(Crews& crews) : crews_(crews) {
  if (!crews.any_open()) return;
  const std::lock_guard lock(crews.mutex_);
  if (crews.open_.empty()) return;
  std::tie(end_, shared_) = *crews.open_.begin();
  ++shared_->members;
}

void Crews::Member::call(std::int64_t lane, Findings& found) {
  shared_ = std::make_shared<Shared>();
  shared_->claimed = lane;
  found.give(shared_->findings);
  {
    const std::lock_guard lock(crews_.mutex_);
    crews_.open_.emplace(end_, shared_);
    crews_.earliest_ = crews_.open_.begin()->first;
  }
  on_call();
}

Crew::Claim Crews::Member::claim(std::int64_t lane) {
  for (std::int64_t last = shared_->claimed; last < lane;) {
    if (crews_.earliest_ < end_) return Claim::leave;
    if (!shared_->claimed.compare_exchange_weak(last, lane)) continue;
    on_claim();
    return Claim::granted;
  }
  return Claim::taken;
}

void Crews::Member::meet(const std::function<void(Findings&)>& use) {
  const std::lock_guard lock(shared_->mutex);
  use(shared_->findings);
}

bool Crews::Member::leave(bool finished) {
  const std::lock_guard lock(crews_.mutex_);
  if (finished) crews_.open_.erase(end_);
  crews_.earliest_ = crews_.open_.empty() ? none : crews_.open_.begin()->first;
  return --shared_->members == 0 && !crews_.open_.contains(end_);
}

}  // namespace sluice::detail
