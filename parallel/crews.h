#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "engine/search/crew.h"

namespace sluice::detail {

/// The ends of one stretch that are open to more threads. The earliest comes first, because its plans bound
/// all later ones: a thread that runs ahead of a long merge mostly finds what that merge will beat.
class Crews {
  struct Shared;

 public:
  /// One thread's turn at one end.
  class Member : public Crew {
   public:
    /// Begins a new end.
    Member(Crews& crews, int end) : crews_(crews), end_(end) {}
    /// Joins the earliest open end, if there is one.
    explicit Member(Crews& crews);

    int end() const { return end_; }

    bool joined() const override { return shared_ != nullptr; }
    void call(std::int64_t lane, Findings& found) override;
    Claim claim(std::int64_t lane) override;
    void meet(const std::function<void(Findings&)>& use) override;
    bool leave(bool finished) override;

    std::function<void()> on_call;
    std::function<void()> on_claim;

   private:
    Crews& crews_;
    int end_ = 0;
    std::shared_ptr<Shared> shared_;
  };

  bool any_open() const { return earliest_ != none; }

 private:
  static constexpr int none = std::numeric_limits<int>::max();

  struct Shared {
    std::atomic<std::int64_t> claimed = 0;  ///< The last lane that is not free.
    int members = 1;
    std::mutex mutex;  ///< For the findings.
    Findings findings;
  };

  std::mutex mutex_;  ///< For the open ends, and their counts of members.
  std::map<int, std::shared_ptr<Shared>> open_;
  std::atomic<int> earliest_ = none;
};

}  // namespace sluice::detail
