// The cover and the placement of tables, on their own: reference vectors, and brute force.

#include <doctest/doctest.h>

#include <random>

#include "sluice/cover.h"
#include "sluice/files.h"
#include "sluice/table_file.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

std::vector<JsonValue> vectors(std::string_view file, std::string_view key) {
  const auto path = testing::shared_file(file);
  return path ? parse_json(read_text_file(*path), path->string())[key].items() : std::vector<JsonValue>();
}

std::vector<int> numbers(const JsonValue& list) {
  std::vector<int> found;
  for (const JsonValue& item : list.items()) found.push_back(static_cast<int>(item.integer()));
  return found;
}

Cycles cost_or_infeasible(const std::optional<JsonValue>& value) {
  return value && !value->is_null() ? value->integer() : infeasible;
}

TEST_CASE("pruning and covers agree with the vectors") {
  for (const JsonValue& example : vectors("vectors/prune.json", "cases")) {
    INFO(example["name"].text());
    std::vector<std::pair<PartId, PartId>> edges;
    for (const JsonValue& edge : example["edges"].items())
      edges.emplace_back(numbers(edge)[0], numbers(edge)[1]);
    const Dataflow flow(static_cast<int>(example["nodes"].integer()), edges);
    std::vector<Candidate> candidates;
    for (const JsonValue& entry : example["candidates"].items()) {
      const std::vector<JsonValue> fields = entry.items();
      candidates.push_back(
          {static_cast<int>(fields[0].integer()), numbers(fields[1]), cost_or_infeasible(fields[2])});
    }
    CHECK(prune_candidates(candidates) == numbers(example["survivors"]));

    const Cycles penalty = example["penalty"].integer();
    CHECK(least_cover(flow, candidates, {penalty}).cost == cost_or_infeasible(example.find("best_all")));
    if (std::ranges::count(candidates, infeasible, &Candidate::cost) == 0) {
      CHECK(least_cover(flow, candidates, {penalty, Prune::full}).cost ==
            cost_or_infeasible(example.find("best_survivors")));
    }
  }
}

TEST_CASE("the full prune can lose the optimum, but not to what does not fit") {
  const Dataflow chain(2, std::array{std::pair{0, 1}});
  std::vector<Candidate> mixed{{0, {0}, 1},  {0, {1}, 10}, {0, {0, 1}, 10},
                               {1, {0}, 10}, {1, {1}, 1},  {1, {0, 1}, 10}};
  CHECK(least_cover(chain, mixed).cost == 2);
  CHECK(least_cover(chain, mixed, {.prune = Prune::full}).cost == 10);

  std::vector<Candidate> large{{0, {0}, 1}, {0, {1}, 1}, {0, {0, 1}, 0, false}};
  const auto refuse = [](std::span<Candidate* const> asked) { asked[0]->cost = infeasible; };
  CHECK(least_cover(chain, large, {.prune = Prune::full, .estimate = refuse}).cost == 2);
}

TEST_CASE("a cover never waits on itself") {
  const Dataflow two_chains(4, std::array{std::pair{0, 2}, std::pair{1, 3}});
  std::vector<Candidate> candidates{{0, {0, 3}, 1}, {0, {1, 2}, 1}};
  CHECK(least_cover(two_chains, candidates).cost == infeasible);
  for (PartId id = 0; id < 4; ++id) candidates.push_back({0, {id}, 5});
  CHECK(least_cover(two_chains, candidates).cost == 11);
}

/// The cost of the busiest device, or nothing if any is too full.
std::optional<std::int64_t> busiest(const TableProblem& problem, std::span<const int> devices) {
  std::vector<Bytes> room = problem.capacities;
  std::vector<std::int64_t> costs(room.size());
  for (int id = 0; id < problem.tables.size(); ++id) {
    const Table& table = problem.tables[id];
    room.at(devices[id]) -= table.bytes + table.extra + problem.contexts * table.io;
    costs[devices[id]] += table.cost;
  }
  return std::ranges::min(room) < 0 ? std::nullopt : std::optional(std::ranges::max(costs));
}

TEST_CASE("the heuristics agree with the vectors, and the default is near the best") {
  for (const JsonValue& instance : vectors("vectors/tables.json", "instances")) {
    INFO(instance["name"].text());
    const TableProblem problem = read_table_problem(instance);
    const TablePlacement found = place_tables(problem);
    for (const char* name : {"first_available", "two_phase", "greedy"}) {
      const TablePlacement placement = place_tables(problem, table_method_named(name));
      const std::optional<JsonValue> expected = instance.find(name);
      REQUIRE(static_cast<bool>(placement) == expected.has_value());
      if (!expected) continue;
      std::string digits;
      for (const int device : placement.devices) digits += "0123456789abcdef"[device];
      CHECK(digits == (*expected)["devices"].text());
      CHECK(placement.max_cost == (*expected)["max_cost"].integer());
      CHECK(found.max_cost <= placement.max_cost);
    }
    const std::optional<JsonValue> best = instance.find("best");
    REQUIRE(static_cast<bool>(found) == best.has_value());
    if (!best) continue;
    CHECK(busiest(problem, found.devices) == found.max_cost);
    CHECK(100 * found.max_cost <= 102 * (*best)["max_cost"].integer());
    CHECK(found.lower_bound >= instance["lower_bound"].integer());
  }
}

TEST_CASE("small placements equal brute force") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
    TableProblem problem{.contexts = 2};
    for (int i = 0; i < 3; ++i) problem.capacities.push_back(110 + below(70));
    for (int i = 0; i < 7; ++i) problem.tables.push_back({"", below(90), below(20), below(5), below(5)});
    std::optional<std::int64_t> least;
    for (int code = 0; code < 3 * 3 * 3 * 3 * 3 * 3 * 3; ++code) {
      std::vector<int> devices;
      for (int rest = code; devices.size() < 7; rest /= 3) devices.push_back(rest % 3);
      if (const auto cost = busiest(problem, devices)) least = std::min(*cost, least.value_or(*cost));
    }
    const TablePlacement placement = place_tables(problem);
    CHECK((placement ? busiest(problem, placement.devices) : std::nullopt) == least);
    CHECK((placement ? placement.lower_bound == least : placement.shortfall->proven));
  }
}

TEST_CASE("a table that fits nowhere is named, with the missing bytes") {
  const TableProblem problem{{{"items", 40}, {"users", 130}}, {100, 120}};
  for (const TableMethod method : {TableMethod::search, TableMethod::greedy}) {
    const TablePlacement placement = place_tables(problem, method);
    CHECK(to_string(placement.shortfall.value()) ==
          "table 'users' does not fit device 1: 10 bytes are missing");
    CHECK(placement.devices.empty());
  }
}

}  // namespace
}  // namespace sluice
