// Systems on networks that are drawn for the purpose, and on real ones.

#include <doctest/doctest.h>

#include <atomic>

#include "sluice/assemble.h"
#include "sluice/builder.h"
#include "sluice/ethos_u.h"
#include "sluice/model_file.h"
#include "sluice/plan.h"
#include "sluice/system_file.h"
#include "tests/partition/fixtures.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

using doctest::Contains;
using testing::core_backend;

/// Layers of 1,152 bytes of constants on 32 bytes, called fc0, fc1, ...
Graph dense_layers(int layers) {
  Builder net;
  TensorId x = net.input("x", {1, 32});
  for (int i = 0; i < layers; ++i) {
    x = net.fully_connected(x, 32);
    net.last_part().name = "fc" + std::to_string(i);
  }
  return net.finish({x});
}

/// Tables of 16 bytes a row, whose rows are joined with a dense feature and scored.
Graph recommender(const std::vector<std::int64_t>& rows) {
  const Quantization unit{{0.05F}, {0}};
  Builder net;
  std::vector<TensorId> features{net.clamp(net.input("dense", {4, 16}, DataType::int8, unit), relu)};
  for (int i = 0; i < rows.size(); ++i) {
    const TensorId table = net.constant({rows[i], 16}, DataType::int8, unit);
    net.tensor(table).name = "table" + std::to_string(i);
    features.push_back(
        net.clamp(net.gather(table, net.input("ids" + std::to_string(i), {4}, DataType::int32)), relu));
  }
  const TensorId joined = net.concat(features, 1);
  return net.finish({net.add(joined, joined)});
}

std::vector<PartSet> parts_of(const Partitioning& found) {
  verify(found);
  std::vector<PartSet> sets;
  for (const Partition& partition : found.partitions) sets.push_back(partition.parts);
  return sets;
}

std::vector<Array> run_whole(const Graph& graph, std::span<const Array> inputs) {
  return run(unstriped(std::make_shared<Graph>(graph), std::make_shared<Target>(cortex_m(55))), inputs);
}

TEST_CASE("graph queries") {
  Builder net;
  const TensorId a = net.clamp(net.input("x", {4}), relu);
  const TensorId d = net.concat({a, net.clamp(a, relu), net.clamp(a, relu6)}, 0);
  Graph graph = net.finish({d});
  for (int id = 0; id < 4; ++id) graph.parts[id].name = static_cast<char>('a' + id);
  const Dataflow flow(graph);
  CHECK(flow.levels(graph) == std::vector<std::vector<PartId>>{{3}, {2, 1}, {0}});
  CHECK(flow.out_users(PartSet{0}) == PartSet{1, 2, 3});
  CHECK(flow.exclusive_out_users(PartSet{0}) == PartSet{1, 2});
  CHECK_FALSE(flow.convex(PartSet{0, 3}));
  CHECK(flow.has_tap(PartSet{0, 1}));
  CHECK(flow.depth(PartSet{0, 1, 2, 3}) == 3);
}

TEST_CASE("the roofline counts true operations, and only the rows that a lookup reads") {
  Builder net;
  const TensorId y = net.fully_connected(net.input("x", {1, 32}, DataType::float32), 16);
  const TensorId image = net.conv2d(net.input("image", {1, 56, 56, 256}), {64});
  const TensorId rows =
      net.gather(net.constant({1'000'000, 64}, DataType::float32), net.input("ids", {100}, DataType::int32));
  const Graph graph = net.finish({y, image, rows});
  CHECK(operation_count(graph, graph.parts[0]) == 1024);
  CHECK(operation_count(graph, graph.parts[1]) == 102'760'448);
  CHECK(roofline_cycles(graph, graph.parts[0], {10, 0.1, 1, 100}) == doctest::Approx(21760));
  CHECK(roofline_cycles(graph, graph.parts[2], {1, 1, 1e9, 1 << 20}) == 25'600);
}

TEST_CASE("a footprint counts each tensor once, in any order, and inputs and outputs for each context") {
  Builder net;
  const TensorId weights = net.constant({100});
  const TensorId x = net.input("x", {100});
  const Graph graph = net.finish({net.add(net.mul(net.add(x, weights), weights), x)});
  FootprintTally tally(graph);
  for (PartSet order{0, 1, 2}; std::ranges::next_permutation(order).found;)
    CHECK(tally.of(order).total(4) == 900);
  CHECK(tally.footprint().total(0) == 100);
  tally.remove(0);
  CHECK(tally.footprint() == Footprint{200, 100, 100, 100, 100, 2, 1});
}

TEST_CASE("in shared memory, a partition spares the inputs that others may still need") {
  Builder net;
  const TensorId x = net.input("x", {8});
  const Graph graph = net.finish({net.add(net.clamp(net.clamp(x, relu), relu6), x)});
  Backend backend = core_backend("cpu");
  const auto keeps_x = [&](const PartSet& parts) {
    return Subgraphs(graph)(parts, backend).graph.tensors[0].kept;
  };
  CHECK(keeps_x({0}));
  CHECK_FALSE(keeps_x({2}));
  backend.link.bandwidth = 1;
  CHECK_FALSE(keeps_x({0}));
}

TEST_CASE("lists of operators") {
  CHECK(parse_operator_list("").empty());
  CHECK(OperatorKind("CONV_2D").matches({Op::conv2d}));
  CHECK(parse_operator_list("conv2d,opaque:LSTM,").size() == 2);
  CHECK_THROWS_WITH_AS(parse_operator_list("add,conv3d"), Contains("the nearest is 'conv2d'"), InputError);
  CHECK_THROWS_AS(parse_operator_list("add,,mul"), InputError);

  System system{"small", {core_backend("cpu")}};
  system.backends[0].allow = parse_operator_list("add");
  CHECK_THROWS_WITH_AS(partition(dense_layers(1), system), Contains("runs operator 'fc0' (fully_connected)"),
                       InputError);
}

TEST_CASE("pins are obeyed, and must name a part") {
  System system{"pair", {core_backend("fast"), core_backend("slow", 4)}};
  system.pins = {{"fc1", "slow"}};
  const Partitioning found = partition(dense_layers(4), system);
  CHECK(parts_of(found) == std::vector<PartSet>{{0}, {1}, {2, 3}});
  CHECK(found.partitions[1].backend == 1);
  system.pins = {{"fc_33", "slow"}};
  CHECK_THROWS_WITH_AS(partition(dense_layers(4), system), Contains("the nearest is 'fc3'"), InputError);
}

TEST_CASE("fusion styles and patterns shape the candidates") {
  Builder net;
  const TensorId first = net.clamp(net.conv2d(net.input("x", {1, 8, 8, 4}), {}), relu);
  const Graph graph = net.finish({net.conv2d(first, {})});
  System system{"one", {core_backend("library")}};
  system.backends[0].launch_cycles = 10'000;
  PartitionOptions options;
  options.coalesce = false;
  const auto with = [&](Fusion style) {
    system.backends[0].fusion.style = style;
    return parts_of(partition(graph, system, options));
  };
  CHECK(with(Fusion::arbitrary) == std::vector<PartSet>{{0, 1, 2}});
  CHECK(with(Fusion::fusing) == std::vector<PartSet>{{0, 1}, {2}});
  CHECK(with(Fusion::none) == std::vector<PartSet>{{0}, {1}, {2}});
  system.backends[0].fusion.patterns = {parse_operator_list("clamp,conv2d")};
  CHECK(partition(graph, system).shortfall.value().subject.ends_with("(conv2d)"));
  system.backends[0].fusion.patterns.push_back(parse_operator_list("conv2d"));
  CHECK(with(Fusion::none) == std::vector<PartSet>{{0}, {1, 2}});
}

TEST_CASE("the host is asked once about equal subgraphs, and coalescing heeds its answers") {
  std::atomic<int> calls = 0;
  PartitionOptions options;
  options.share_costs = true;
  options.cost = [&](const Backend&, const PartSet& parts, const Subgraph&) {
    ++calls;
    return parts.size() > 2 ? std::nullopt : std::optional<Cycles>(10);
  };
  const Partitioning found = partition(dense_layers(40), {"one", {core_backend("cpu")}}, options);
  CHECK(parts_of(found).size() == 20);
  CHECK(found.cycles() == 200);
  CHECK(calls == found.estimates);
  CHECK(calls <= 12);  // One for each length.

  options.cost = [](auto&...) -> std::optional<Cycles> { throw std::range_error("the host's own"); };
  CHECK_THROWS_AS(partition(dense_layers(4), {"one", {core_backend("cpu")}}, options), std::range_error);
}

TEST_CASE("the host's costs choose the back end") {
  const Graph graph = dense_layers(3);
  const auto compile_and_time = [](const std::string& name, const Graph& cut) {
    return std::ssize(cut.parts) * (name == "npu" ? 100 : 10);
  };
  sluice::System system{"board", {{"npu", sluice::ethos_u55(256)}, {"cpu", sluice::cortex_m(55)}}};
  sluice::PartitionOptions options;
  // Optional: the host's own cycles, or std::nullopt for what it cannot build.
  options.cost = [&](const sluice::Backend& backend, const sluice::PartSet&, const sluice::Subgraph& cut) {
    return compile_and_time(backend.name, cut.graph);
  };
  const sluice::Partitioning result = sluice::partition(graph, system, options);
  CHECK(result.devices()[1].parts == 3);
}

TEST_CASE("the memory strategy fills each device in turn, or says what is missing") {
  System system{"cards", {core_backend("card", 55, 3)}, Strategy::memory};
  system.backends[0].memory = 3 * 1152 + 64;
  CHECK(parts_of(partition(dense_layers(7), system)) == std::vector<PartSet>{{0, 1, 2}, {3, 4, 5}, {6}});
  system.contexts = 2;
  CHECK(partition(dense_layers(7), system).shortfall.value().missing > 0);
  system.backends[0].memory = 1000;
  CHECK(to_string(partition(dense_layers(1), system).shortfall.value()) ==
        "operator 'fc0' (fully_connected) does not fit the memory of 'card': 280 bytes are missing");
}

TEST_CASE("what overflows the fastest back end goes to the next") {
  System system{"pair", {core_backend("fast"), core_backend("slow", 4)}};
  system.backends[0].memory = 3 * 1152 + 64;
  for (const Strategy strategy : {Strategy::fastest, Strategy::memory}) {
    system.strategy = strategy;
    const Partitioning found = partition(dense_layers(8), system);
    verify(found);
    CHECK(found.devices()[0].parts == 3);
  }
}

TEST_CASE("adding the missing bytes to a budget makes it fit") {
  Builder net;
  TensorId x = net.input("x", {1, 32, 32, 2});
  for (int i = 0; i < 12; ++i) x = net.conv2d(x, {i < 11 ? 16 : 2, {.kernel = {3, 3}}});
  const Graph graph = net.finish({x});
  System system{"one", {core_backend("cpu")}};
  system.backends[0].budget = 3000;
  const PartitionOptions options{.space = {.max_axes = 1}};
  system.backends[0].budget += partition(graph, system, options).shortfall.value().missing;
  CHECK(parts_of(partition(graph, system, options)).size() == 1);
}

TEST_CASE("lookups are placed with their neighbours, and the rest is copied") {
  Graph graph = recommender({300, 300, 200, 200, 200});
  const std::vector<Array> inputs = testing::fill_at_random(graph);
  CHECK(find_lookups(graph)[1].parts == PartSet{3, 4});
  CHECK(find_lookups(graph, {.concat = true}).size() == 1);

  System system{"cards", {core_backend("card", 55, 2)}};
  system.backends[0].memory = 600 * 16 + 1200;
  const Partitioning found = partition(graph, system);
  CHECK(found.strategy == Strategy::tables);
  CHECK(parts_of(found).size() == 4);
  CHECK(found.partitions.back().replicated);
  CHECK(found.tables.at(0).device == found.tables.at(1).device);
  CHECK(PartitionedExecutor(found).run(inputs) == run_whole(graph, inputs));

  CHECK(partition(recommender({100, 900}), system).shortfall.value().subject == "table 'table1'");
}

TEST_CASE("an embedding bag is a lookup") {
  Builder net;
  const TensorId table = net.constant({1000, 8}, DataType::float32);
  const TensorId ids = net.input("ids", {20}, DataType::int64);
  const Graph graph = net.finish(
      net.opaque("aten::embedding_bag", {table, ids, net.input("offsets", {4}, DataType::int64)}, {{4, 8}}));
  const Lookup lookup = as_lookup(graph, graph.parts[0]).value();
  CHECK(std::tuple(lookup.table, lookup.indices, lookup.rows) == std::tuple(table, ids, 1000));
}

TEST_CASE("state follows its parts from one back end to another") {
  const Quantization unit{{1}, {0}};
  Builder net;
  const TensorId total =
      net.declare({.name = "total", .shape = {4}, .role = Role::state, .quantization = unit});
  const TensorId sum = net.add(net.input("x", {4}, DataType::int8, unit), total);
  net.clamp(sum, relu);
  Graph graph = net.finish({sum});
  graph.parts[1].outputs = {total};
  System system{"pair", {core_backend("adder"), core_backend("writer")}};
  system.pins = {{graph.parts[0].name, "adder"}, {graph.parts[1].name, "writer"}};
  PartitionedExecutor executor(partition(graph, system));
  const Array twos{DataType::int8, {4}, std::vector(4, std::byte{2})};
  executor.run({&twos, 1});
  CHECK(executor.run({&twos, 1})[0].bytes[3] == std::byte{4});
}

TEST_CASE("a roofline times the stages, and a stop request still gives a valid answer") {
  System system{"cards", {core_backend("card", 55, 4)}};
  system.backends[0].roofline = {2, 1e6, 1e6};
  const Partitioning found = partition(dense_layers(300), system);
  verify(found);
  CHECK(found.interval() == 75 * 1024);
  CHECK(found.exact);

  const std::stop_source source;
  source.request_stop();
  for (const Strategy strategy : {Strategy::fastest, Strategy::balanced}) {
    system.strategy = strategy;
    const Partitioning stopped = partition(dense_layers(20), system, {.stop = source.get_token()});
    CHECK_NOTHROW(verify(stopped));
    CHECK_FALSE(stopped.exact);
  }
}

TEST_CASE("the shortcuts for large graphs keep to the budget, and lose nothing on a plain chain") {
  Builder net;
  TensorId x = net.input("x", {1, 16, 16, 2});
  for (int i = 0; i < 24; ++i) x = net.conv2d(x, {i % 3 == 2 ? 2 : 16, {.kernel = {3, 3}}});
  const Graph graph = net.finish({x});
  System system{"one", {core_backend("cpu")}};
  system.backends[0].launch_cycles = 1000;
  for (const Bytes budget : {unlimited, Bytes{4000}}) {
    system.backends[0].budget = budget;
    PartitionOptions options{.space = {.max_axes = 1}};
    const Cycles least = partition(graph, system, options).cycles();
    options.max_exact_parts = 0;
    const Partitioning quick = partition(graph, system, options);
    CHECK_NOTHROW(verify(quick));
    CHECK(quick.cycles() == least);
    CHECK_FALSE(quick.exact);
  }
}

TEST_CASE("the checker finds planted faults") {
  const Partitioning good = partition(dense_layers(4), {"cards", {core_backend("card", 55, 2)}});
  const auto refuses = [&](const char* message,
                           const std::function<void(std::vector<Partition>&, System&)>& plant) {
    Partitioning bad = good;
    const auto system = std::make_shared<System>(*good.system);
    bad.system = system;
    plant(bad.partitions, *system);
    CHECK_THROWS_WITH_AS(verify(bad), Contains(message), ScheduleError);
  };
  refuses("which it waits for", [](auto& partitions, auto&) { std::swap(partitions[0], partitions[1]); });
  refuses("is in no partition", [](auto& partitions, auto&) { partitions.pop_back(); });
  refuses("runs twice", [](auto& partitions, auto&) { partitions[1] = partitions[0]; });
  refuses("for other parts", [](auto& partitions, auto&) { partitions[0].parts.pop_back(); });
  refuses("cycles, not", [](auto& partitions, auto&) { --partitions[0].compute_cycles; });
  refuses("footprint", [](auto& partitions, auto&) { partitions[0].footprint.constants = 0; });
  refuses("no device 2", [](auto& partitions, auto&) { partitions[0].device = 2; });
  refuses("partition 1", [](auto& partitions, auto&) { partitions[1].schedule.buffers.clear(); });
  refuses("has only 100", [](auto&, auto& system) { system.backends[0].memory = 100; });
  refuses("over the budget", [](auto&, auto& system) { system.backends[0].budget = 8; });
  refuses("does not run",
          [](auto&, auto& system) { system.backends[0].deny.emplace_back(Op::fully_connected); });
}

TEST_CASE("FastestDet is no slower than with all that it can on the NPU, and computes the same") {
  const auto path = testing::shared_file("corpus/tflite/fastestdet_shufflenetv2.tflite");
  if (!path) return;
  Graph graph = read_model(*path).graph;
  const std::vector<Array> inputs = testing::fill_at_random(graph);
  System system = find_system("ethos-u55-cortex-m55");
  const std::vector<Array> expected = run_whole(graph, inputs);
  // The NPU runs all of this network, so a second system denies it the channel shuffles.
  for (const char* denied : {"", "transpose,slice,gather"}) {
    system.backends[0].deny = parse_operator_list(denied);
    system.strategy = Strategy::fastest;
    const Partitioning found = partition(graph, system);
    verify(found);
    CHECK(found.partitions.size() > 2 * system.backends[0].deny.size());
    CHECK(PartitionedExecutor(found).run(inputs) == expected);
    system.strategy = Strategy::memory;
    CHECK(found.cycles() <= partition(graph, system).cycles());
  }
}

TEST_CASE("no cut of ResNet-50 in four has a faster slowest stage") {
  const auto path = testing::shared_file("corpus/onnx/light_resnet50.onnx");
  if (!path) return;
  const Graph graph = read_model(*path, {.weights = false}).graph;
  const System system = find_system("four-accelerators");
  const Partitioning found = partition(graph, system);
  verify(found);
  CHECK(found.exact);

  // Where the stages so far can end, if each is faster. Any run that starts there is planned afresh, until
  // its arithmetic alone, at the card's peak of 1,024 products a cycle, takes too long.
  const Backend& card = system.backends[0];
  const int parts = static_cast<int>(graph.parts.size());
  const Subgraphs subgraphs(graph);
  FootprintTally tally(graph);
  std::vector<int> stages(parts + 1, 4);
  stages[0] = 0;
  for (PartId first = 0; first < parts; ++first) {
    PartSet run;
    double least = 0;
    for (PartId last = first; last < parts && stages[first] < 4; ++last) {
      run.push_back(last);
      least += operation_count(graph, graph.parts[last]) / 2 / 1024;
      if (least >= static_cast<double>(found.interval())) break;
      if (stages[last + 1] <= stages[first] + 1 && last + 1 < parts) continue;
      const Fit fit =
          plan(subgraphs(run, card).graph, card.target, {{.goal = Goal::fastest, .budget = card.budget}})
              .fastest_within(card.budget);
      if (!fit || fit->cycles + system.transfer_cycles(0, tally.of(run)) >= found.interval()) continue;
      REQUIRE(last + 1 < parts);
      stages[last + 1] = stages[first] + 1;
    }
  }
}

TEST_CASE("a back end without a target gets the part graph's, or else the default") {
  const JsonValue file = parse_json(R"({"backends": [{"name": "npu"}]})", "system");
  CHECK(read_system(file).backends[0].target.name == "ethos-u55-256");
  CHECK(read_system(file, {cortex_m(7)}).backends[0].target.name == "cortex-m7");
}

}  // namespace
}  // namespace sluice
