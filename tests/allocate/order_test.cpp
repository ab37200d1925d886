#include "sluice/order.h"

#include <doctest/doctest.h>

#include <functional>
#include <set>

#include "sluice/assemble.h"
#include "sluice/builder.h"
#include "tests/support/random_graph.h"

namespace sluice {
namespace {

Target plain_target() {
  Target target{.name = "plain", .regions = {{"sram"}, {"flash"}}, .constant_region = 1};
  target.capabilities.views = false;
  target.capabilities.in_place = false;
  return target;
}

bool can_follow(const Graph& graph, const Order& done, PartId part) {
  const auto ran = [&](PartId id) { return std::ranges::count(done, id) > 0; };
  for (PartId other = 0; other < part; ++other) {
    const auto& made = graph.parts[other].outputs;
    if (!ran(other) && std::ranges::find_first_of(made, graph.parts[part].inputs) != made.end()) return false;
  }
  return !ran(part);
}

bool is_order(const Graph& graph, const Order& order) {
  Order done;
  for (const PartId part : order) {
    if (!can_follow(graph, done, part)) return false;
    done.push_back(part);
  }
  return done.size() == graph.parts.size();
}

void for_each_order(const Graph& graph, Order& done, const std::function<void()>& visit) {
  if (done.size() == graph.parts.size()) visit();
  for (PartId part = 0; part < graph.parts.size(); ++part) {
    if (!can_follow(graph, done, part)) continue;
    done.push_back(part);
    for_each_order(graph, done, visit);
    done.pop_back();
  }
}

/// Branches that widen and then narrow, listed level by level.
Graph interleaved(int branches, std::int64_t wide) {
  Builder net;
  std::vector<TensorId> tips(branches, net.input("x", {1, 8, 8, 4}));
  for (const std::int64_t channels : {wide, std::int64_t{4}}) {
    for (TensorId& tip : tips) tip = net.conv2d(tip, {.channels = channels});
  }
  return net.finish({net.concat(tips, 3)});
}

TEST_CASE("the least-peak order is the best of all orders") {
  const auto target = std::make_shared<const Target>(plain_target());
  int improved = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const auto graph = std::make_shared<const Graph>(testing::random_graph(seed, {.parts = 7}));
    Bytes least = unlimited;
    Order order;
    for_each_order(*graph, order, [&] { least = std::min(least, unstriped(graph, target, order).memory); });
    const LeastPeak found = least_peak_order(*graph, *target);
    REQUIRE(is_order(*graph, found.order));
    CHECK(found.exact);
    CHECK(found.peak == least);
    CHECK(unstriped(graph, target, found.order).memory == least);
    CHECK(std::ranges::is_sorted(found.order) == (unstriped(graph, target).memory == least));
    improved += !std::ranges::is_sorted(found.order);
  }
  CHECK(improved > 10);
}

TEST_CASE("candidates are few, valid and different, and start with the graph's own") {
  Target target = plain_target();
  target.capabilities = {};
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Graph graph = testing::random_graph(seed, {.parts = 25});
    const std::vector<Order> orders = candidate_orders(graph, target);
    CHECK(orders.size() <= 3);
    CHECK(std::set(orders.begin(), orders.end()).size() == orders.size());
    CHECK(std::ranges::is_sorted(orders[0]));
    for (const Order& order : orders) CHECK(is_order(graph, order));
  }
}

TEST_CASE("interleaved branches are run one after another") {
  CHECK(candidate_orders(interleaved(2, 32), plain_target()).back() == Order{0, 2, 1, 3, 4});
  // Here the join is the peak in any order, and all the parts form one cascade in any order.
  CHECK(candidate_orders(interleaved(2, 4), plain_target()).size() == 1);
  const Graph fan = interleaved(64, 1024);
  CHECK(least_peak_order(fan, plain_target(), 1000).peak == 64 * (1024 + 64 * 4));
}

TEST_CASE("a target that cannot reorder gets the graph's order") {
  Target target = plain_target();
  target.capabilities.reorder = false;
  CHECK(candidate_orders(interleaved(2, 32), target) == std::vector<Order>{{0, 1, 2, 3, 4}});
  CHECK(least_peak_order(interleaved(2, 32), target).order == Order{0, 1, 2, 3, 4});
}

TEST_CASE("parts that touch the same state keep their order") {
  Builder net;
  const TensorId x = net.input("x", {8});
  const TensorId state = net.declare({.name = "state", .shape = {8}, .role = Role::state});
  const TensorId first = net.opaque("first", {x, state}, {{500}})[0];
  const TensorId second = net.opaque("second", {x, state}, {{1000}})[0];
  const TensorId small = net.opaque("shrink", {second}, {{1}})[0];
  Graph graph = net.finish({first, small});
  CHECK(least_peak_order(graph, plain_target()).order == Order{0, 1, 2});
  graph.tensors[state].role = Role::constant;
  CHECK(least_peak_order(graph, plain_target()).order == Order{1, 2, 0});
}

}  // namespace
}  // namespace sluice
