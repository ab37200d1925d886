#include "sluice/explain.h"

#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

Schedule one_by_one(const Graph& graph) {
  return unstriped(std::make_shared<Graph>(graph), std::make_shared<Target>(three_memories()));
}

TEST_CASE("the holders of a peak are named, largest first") {
  Builder net;
  const TensorId x = net.input("x", {1, 8, 8, 1});
  const TensorId wide = net.conv2d(x, {.channels = 8});
  net.tensor(wide).name = "wide";
  const TensorId sum = net.add(x, net.conv2d(net.conv2d(wide, {.channels = 4}), {.channels = 1}));
  const Schedule schedule = one_by_one(net.finish({sum}));

  REQUIRE(peak_plan(schedule) == 1);
  const std::vector<Holder> holders = explain(schedule, 1).holders;
  REQUIRE(holders.size() == 3);
  CHECK(holders[0].name == "wide");
  CHECK(holders[0].bytes == 512);
  CHECK(holders[0].use == "cascade input, 1x8x8x8");
  CHECK(holders[1].use == "cascade output, 1x8x8x4");
  CHECK(holders[2].use == "graph input, 1x8x8x1");
}

TEST_CASE("each reason for a cut is told apart") {
  using enum Cut::Reason;
  Builder net;
  const TensorId first = net.conv2d(net.input("x", {1, 8, 8, 4}), window(3));
  const auto reason = [&](std::vector<TensorId> outputs, const SearchSpace& space = {}) {
    const Explanation explanation = explain(one_by_one(net.finish(std::move(outputs))), 0, space);
    CHECK(explanation.start.reason == edge);
    return explanation.end.reason;
  };
  SUBCASE("the end") { CHECK(reason({first}) == edge); }
  SUBCASE("an unknown operator") { CHECK(reason(net.opaque("FFT", {first}, {{4}})) == runs_whole); }
  SUBCASE("an output") { CHECK(reason({first, net.conv2d(first, window(3))}) == needed_whole); }
  SUBCASE("a reader of all") {
    CHECK(reason({net.custom("SORT", {first}, {8}, {Propagator(4)})}) == read_whole);
  }
  SUBCASE("a later reader") { CHECK(reason({net.add(first, net.conv2d(first, window(3)))}) == read_later); }
  SUBCASE("the limit") { CHECK(reason({net.conv2d(first, window(3))}, {.max_cascade = 1}) == too_long); }
  SUBCASE("no reason") { CHECK(reason({net.conv2d(first, window(3))}) == no_gain); }
}

}  // namespace
}  // namespace sluice::testing
