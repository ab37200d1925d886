#pragma once

#include "engine/search/solution.h"
#include "sluice/frontier.h"

namespace sluice {

/// The finished searches behind a frontier, from which its schedules are spelled out on demand.
struct Frontier::Data {
  Data(Graph graph, Target target, const SearchOptions& options);

  /// Adds the points of one search. Of equal points, the one with fewer plans stays, else the older.
  void add(std::unique_ptr<const detail::Solution> solution);

  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Target> target;
  detail::Problem problem;
  std::vector<std::unique_ptr<const detail::Sequence>> sequences;
  std::vector<std::unique_ptr<const detail::Solution>> solutions;

  struct Source : detail::Label {
    const detail::Solution* solution = nullptr;
  };
  std::vector<Source> sources;     ///< One per point.
  std::vector<Schedule> restored;  ///< Or else these are.
  std::vector<Point> points;
  bool exact = true;
  SearchStats stats;
};

}  // namespace sluice
