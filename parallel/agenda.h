#pragma once

#include <deque>

#include "engine/search/solution.h"
#include "parallel/crews.h"

namespace sluice::detail {

/// A stretch that is being searched.
struct Stretch {
  Stretch(int index, Cover&& own) : index(index), cover(std::move(own)) {}

  int index;
  Cover cover;
  Crews crews;
  int begun = cover.size();                  ///< Ends before this have been handed out.
  std::atomic<int> finished = cover.size();  ///< Cuts up to this may be read.
  std::atomic<int> forgotten = cover.size();
  std::atomic<int> waiting = 0;  ///< Ends whose plans the cover has yet to look for.
};

/// Hands out the ends of one search. A merge does least work when all before it in its stretch are finished,
/// so threads keep to different stretches for as long as they can.
class Agenda {
 public:
  /// Makes the cover of a stretch, given that no schedule needs less than so much.
  using Start = std::function<Cover(Range stretch, Bytes least)>;

  /// Starts the first stretch.
  Agenda(std::vector<Range> stretches, Start start);

  /// Lets the stretches after the first begin. The first goes ahead, because a network tends to need most
  /// memory at its start, and then the others need not look for less.
  void release() { startable_ = std::ssize(ranges_); }

  // Any thread may call these two.

  /// The next end, of which there must be one.
  std::pair<Stretch*, int> take();
  /// A stretch with a crew to join, unless there is an end that need not run ahead of another.
  Stretch* short_of_hands();

  Solution solution() &&;

 private:
  Stretch* unhindered();

  std::vector<Range> ranges_;
  Start start_;
  std::int64_t startable_ = 1;
  std::mutex mutex_;
  std::deque<Stretch> started_;
  std::vector<Stretch*> unfinished_;
  Bytes least_ = 0;
};

}  // namespace sluice::detail
