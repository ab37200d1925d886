#include "parallel/agenda.h"

namespace sluice::detail {

Agenda::Agenda(std::vector<Range> stretches, Start start)
    : ranges_(std::move(stretches)), start_(std::move(start)) {
  unhindered();
}

/// Also drops the stretches that are finished, and takes in their least memory.
Stretch* Agenda::unhindered() {
  std::erase_if(unfinished_, [&](const Stretch* stretch) {
    if (stretch->finished < stretch->cover.stretch().end) return false;
    least_ = std::max(least_, stretch->cover.least_memory());
    return true;
  });
  for (Stretch* stretch : unfinished_) {
    if (stretch->finished == stretch->begun && stretch->begun < stretch->cover.stretch().end) return stretch;
  }
  if (std::ssize(started_) == startable_) return nullptr;
  const int index = static_cast<int>(started_.size());
  return unfinished_.emplace_back(&started_.emplace_back(index, start_(ranges_[index], least_)));
}

std::pair<Stretch*, int> Agenda::take() {
  const std::lock_guard lock(mutex_);
  Stretch* stretch = unhindered();
  if (stretch == nullptr) {
    const auto left = [](const Stretch* own) { return own->cover.stretch().end - own->begun; };
    stretch = std::ranges::max(unfinished_, {}, left);
  }
  return {stretch, stretch->begun++};
}

Stretch* Agenda::short_of_hands() {
  const std::lock_guard lock(mutex_);
  if (unhindered() != nullptr) return nullptr;
  const auto found =
      std::ranges::find_if(unfinished_, [](const Stretch* own) { return own->crews.any_open(); });
  return found == unfinished_.end() ? nullptr : *found;
}

Solution Agenda::solution() && {
  std::vector<Cover> covers;
  for (Stretch& stretch : started_) covers.push_back(std::move(stretch.cover));
  return Solution(std::move(covers));
}

}  // namespace sluice::detail
