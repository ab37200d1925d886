#pragma once

#include <doctest/doctest.h>

#include "sluice/plan.h"
#include "tests/support/random_graph.h"

namespace sluice::testing {

struct RandomProblem {
  Graph graph;
  Target target;
  PlanOptions options;

  Frontier solve() const { return plan(graph, target, options); }
};

/// A random graph, with a target and a search space that are drawn at random too. Some targets have costs
/// that jump about from stripe to stripe, and veto some.
RandomProblem random_problem(std::uint64_t seed, const RandomGraphOptions& size);

}  // namespace sluice::testing

template <>
struct doctest::StringMaker<std::vector<sluice::Point>> {
  static String convert(const std::vector<sluice::Point>& points) {
    std::string text;
    for (const auto& point : points)
      text += " " + std::to_string(point.memory) + ":" + std::to_string(point.cycles);
    return text.c_str();
  }
};
