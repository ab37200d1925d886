#pragma once

#include <map>
#include <unordered_map>

#include "engine/partition/job.h"

namespace sluice::partitioner {

struct Estimate {
  Footprint footprint;
  Cycles compute = infeasible;
  Cycles transfer = 0;
  std::optional<Shortfall> shortfall;  ///< If set, `compute` is infeasible.
  std::optional<Schedule> schedule;    ///< Without its graph and target, which would take most of the room.

  Cycles cycles() const { return add_costs(compute, transfer); }
};

/// Asks the planner, or the host, what pieces cost and whether they fit. It asks nothing twice.
class Estimator {
 public:
  explicit Estimator(const Job& job) : job_(job), tally_(job.graph) {}

  /// Estimates them side by side, so that `operator()` has the answers ready.
  void prepare(std::span<const Piece> pieces);

  /// The answer lasts as long as the estimator.
  const Estimate& operator()(const Piece& piece);

  /// The sum over the pieces.
  Cycles cycles(std::span<const Piece> pieces);

  /// What the job's shares and the transfers come to, or `infeasible` if no device can hold it. It asks
  /// nobody.
  Cycles expected(int backend, const PartSet& parts);

  /// Gives pieces that fit their schedules.
  std::vector<Partition> finish(std::span<const Piece> pieces);

  /// The number of questions asked.
  std::int64_t asked() const { return asked_; }
  /// Whether every search of the planner ran to its end.
  bool exact() const { return exact_; }

 private:
  struct Question {
    const Piece* piece = nullptr;
    Estimate* estimate = nullptr;
    bool exact = true;
  };
  struct Answer {
    Fit fit;
    bool exact = true;
  };
  struct Precedent {
    int backend = 0;
    Graph graph;
    const Estimate* estimate = nullptr;
  };

  Shortfall lack_of_memory(const Piece& piece, const Footprint& footprint) const;
  void ask_planner(Question& question) const;
  void ask_host(const Question& question) const;
  void take_answer(const Question& question, Cycles compute) const;
  const Estimate* precedent(const Question& question);
  Subgraph subgraph(const Piece& piece) const;
  Answer search(const Piece& piece) const;

  const Job& job_;
  FootprintTally tally_;
  std::map<std::pair<int, PartSet>, Estimate> known_;
  std::unordered_multimap<std::size_t, Precedent> precedents_;
  std::int64_t asked_ = 0;
  bool exact_ = true;
};

}  // namespace sluice::partitioner
