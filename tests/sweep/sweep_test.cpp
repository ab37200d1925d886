#include "sluice/sweep.h"

#include <doctest/doctest.h>

#include <atomic>

#include "sluice/builder.h"
#include "sluice/error.h"
#include "sluice/ethos_u.h"

namespace sluice {
namespace {

using Status = SweepRow::Status;

Model candidate(int number) {
  Builder net("net" + std::to_string(number));
  TensorId x = net.input("image", {1, 16 + number % 5 * 8, 16, 4});
  x = net.conv2d(x, {.channels = 32, .window = {.kernel = {3, 3}}});
  return {net.finish({net.conv2d(x, {.channels = 8, .window = {.kernel = {3, 3}}})})};
}

std::vector<SweepRow> rows_of(const std::vector<SweepModel>& models, const SweepOptions& options) {
  std::vector<SweepRow> rows;
  auto next = models.begin();
  sweep([&] { return next == models.end() ? std::nullopt : std::optional(*next++); }, options,
        [&](const SweepRow& row) { rows.push_back(row); });
  return rows;
}

TEST_CASE("Rows come in order, and agree with plans made one by one") {
  const std::vector<SweepModel> models{candidate(0), candidate(1), candidate(2), candidate(3)};
  SweepOptions options{.targets = {ethos_u55(128), cortex_m(7)}, .budgets = {9000, 100, 1 << 20}};
  const std::vector<SweepRow> rows = rows_of(models, options);
  REQUIRE(rows.size() == 24);
  for (int i = 0; i < 24; ++i) {
    const Target& target = options.targets[i / 3 % 2];
    const Fit fit = plan(candidate(i / 6).graph, target).fastest_within(options.budgets[i % 3]);
    CHECK(rows[i].index == i / 6);
    CHECK(rows[i].target == target.name);
    CHECK(rows[i].status == (fit ? Status::fits : Status::does_not_fit));
    CHECK(rows[i].arena == fit.schedule.arena());
    CHECK(rows[i].cycles == fit.schedule.cycles);
  }
  options.threads.count = 1;
  CHECK(rows_of(models, options) == rows);
  CHECK(sweep_model(3, models[3], options) == std::vector(rows.end() - 6, rows.end()));
}

TEST_CASE("A quick sweep finds the least memory") {
  const Bytes least = plan(candidate(2).graph, ethos_u55(256)).points().front().memory;
  const auto rows = rows_of({candidate(2)}, {.budgets = {least - 1, 2 * least}, .quick = true});
  CHECK(rows.at(0).status == Status::does_not_fit);
  CHECK(rows.at(1).status == Status::fits);
  CHECK(rows.at(1).memory == least);
}

TEST_CASE("A case that fails is a row") {
  Model broken = candidate(0);
  broken.graph.outputs = {99};
  const auto rows = rows_of({"absent.tflite", broken, candidate(1)}, {});
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].error.find("absent.tflite") != std::string::npos);
  CHECK(rows[1].status == Status::error);
  CHECK_FALSE(rows[1].arena);
  CHECK(rows[2].status == Status::fits);
}

TEST_CASE("An endless sweep holds few models, and stops when it is asked to") {
  std::stop_source stop;
  std::atomic<int> taken = 0;
  int given = 0;
  const SweepOptions options{.quick = true, .threads = {2}, .stop = stop.get_token()};
  sweep([&] { return candidate(taken++); }, options,
        [&](const SweepRow& row) {
          CHECK(row.index == given);
          CHECK(row.exact);
          CHECK(taken - given <= 33);
          if (++given == 100) stop.request_stop();
        });
  CHECK(given >= 100);
  CHECK_THROWS_WITH(sweep([] { return candidate(0); }, {}, [](const SweepRow&) { throw Error("full"); }),
                    "full");
}

TEST_CASE("Names stay text") {
  SweepRow row{.model = "=1+1", .target = "a,\"b\"", .status = Status::fits, .arena = 64, .largest = " @x"};
  CHECK(format_header(RowFormat::csv) ==
        "index,model,target,budget,status,arena,memory,cycles,seconds,exact,largest,error\n");
  CHECK(format_row(row, RowFormat::csv) == "0,'=1+1,\"a,\"\"b\"\"\",,fits,64,,,,false,' @x,\n");
  CHECK(
      format_row(row, RowFormat::json_lines).starts_with(R"({"index":0,"model":"=1+1","target":"a,\"b\"",)"));
}

}  // namespace
}  // namespace sluice
