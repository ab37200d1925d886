#include "engine/search/solution.h"
#include "engine/search/trades.h"
#include "parallel/open_plans.h"
#include "sluice/order.h"
#include "tests/search/random_problem.h"
#include "tests/support/seeds.h"

namespace sluice::testing {
namespace {

using namespace detail;

/// Walks every way for the roll to pass down the cone, as far as there are not too many. Returns how many
/// of the ways were found to take no less than the bounds.
int check_lane(const Problem& problem, const Cone& cone, const Lane& lane) {
  int checked = 0;
  RollGraph& roll = *lane.roll;
  for (int level = 0, demands = 1; level < cone.levels.size() && demands < 200; ++level) {
    CAPTURE(level);
    const Crossing crossing(lane, cone, level);
    const Narrowest narrowest = roll.narrowest(level);
    Trades trades;
    if (level > 0) list_trades(problem, crossing, narrowest, trades);
    int next_demands = 0;
    for (int demand = 0; demand < demands; ++demand) {
      for (const RollGraph::Choice& choice : roll.choices(level, demand)) {
        if (level + 1 < cone.levels.size())
          next_demands = std::max(next_demands, roll.next(level, choice.junction) + 1);
        if (level == 0) continue;
        const Bytes buffer = crossing.buffer_bytes(choice.held);
        REQUIRE(buffer >= crossing.buffer_bytes(narrowest.rows));
        StageKey key = crossing.key;
        key.roll = &roll.work(level, choice.junction);
        for (const StageOption& option : stage_options(problem, key, 0)) {
          const StageOption* trade = best_within(trades, buffer + option.memory);
          REQUIRE((trade != nullptr && trade->cycles <= option.cycles));
          ++checked;
        }
      }
    }
    demands = next_demands;
  }
  return checked;
}

TEST_CASE("no way to run a part takes less than its narrowest buffer and its trades") {
  int checked = 0;
  for (int seed = 0; seed < seeds(150); ++seed) {
    CAPTURE(seed);
    RandomProblem random = random_problem(seed, {.parts = 10, .max_extent = 6 + seed % 30});
    random.options.space.through_waists = true;
    Problem problem(random.graph, random.target, random.options);
    for (PartId id = 0; id < random.graph.parts.size(); ++id) problem.prepare(id);
    const Sequence sequence(problem, candidate_orders(random.graph, random.target)[0]);
    OpenPlans cache(problem, 0);
    Cone cone;
    for (int end = 0; end < sequence.size(); ++end) {
      cone.build(sequence, end, random.options.space);
      const PerAxis<Sizes>& sizes = sequence.part(end).sizes;
      for (int axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis].size() == 1) continue;
        RollGraph roll;
        roll.reset(cone, cache, axis);
        Lane lane{.roll = &roll};
        checked += check_lane(problem, cone, lane);
        if (axis == 0 || sizes[axis - 1].size() == 1) continue;
        BandPath band;
        band.reset(cone, cache, axis - 1, sizes[axis - 1][1]);
        lane.bands = {&band};
        checked += check_lane(problem, cone, lane);
      }
    }
  }
  CHECK(checked > 10'000);
}

TEST_CASE("stretches end only where no plan crosses, and none is short") {
  std::vector<int> depths(4 * shortest_stretch, 1);
  depths[shortest_stretch + 5] = 10;
  depths[3 * shortest_stretch] = shortest_stretch;
  CHECK(stretches(depths) ==
        std::vector<Range>{{0, shortest_stretch + 6}, {shortest_stretch + 6, 4 * shortest_stretch}});
}

}  // namespace
}  // namespace sluice::testing
