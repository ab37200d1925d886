#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "sluice/files.h"
#include "sluice/sizes.h"
#include "tests/cli/command.h"

namespace sluice::testing {
namespace {

/// A folder with a small network in it.
struct Workspace {
  ScratchFolder folder;
  std::string model = folder.write("net.json", R"({
    "name": "net", "tensors": [{"name": "image", "shape": [1, 32, 32, 3]}],
    "parts": [{"name": "a", "op": "conv2d", "attrs": {"channels": 32, "kernel": 3, "padding": "same"}},
              {"name": "b", "op": "depthwise", "attrs": {"kernel": 3, "padding": "same"}},
              {"name": "c", "op": "conv2d", "attrs": {"channels": 4}}]})");
  std::string schedule = folder / "schedule.json";

  Outcome run(const char* command, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {command, model});
    return run_sluice(arguments);
  }

  nlohmann::json json_of(const char* command, std::vector<std::string> arguments = {}) const {
    arguments.emplace_back("--json");
    const Outcome outcome = run(command, arguments);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    CHECK(outcome.err == "");
    return nlohmann::json::parse(outcome.out);
  }

  std::int64_t least_memory(const std::vector<std::string>& arguments = {}) const {
    return json_of("plan", arguments)["frontier"][0]["memory"];
  }
};

void check_refusal(const Outcome& outcome, int status, std::string_view words) {
  CAPTURE(outcome.err);
  CHECK(outcome.status == status);
  CHECK(contains(outcome.err, words));
}

TEST_CASE_FIXTURE(Workspace, "plan lists the frontier by memory, and chooses its fastest point") {
  const nlohmann::json result = json_of("plan", {"--stats"});
  const nlohmann::json& points = result["frontier"];
  REQUIRE(points.size() > 2);
  for (std::size_t i = 1; i < points.size(); ++i) {
    CHECK(points[i - 1]["memory"] < points[i]["memory"]);
    CHECK(points[i - 1]["cycles"] > points[i]["cycles"]);
  }
  CHECK(result["exact"] == true);
  CHECK(result["target"] == "ethos-u55-256");
  CHECK(result["chosen"]["cycles"] == points.back()["cycles"]);
  CHECK(result["chosen"]["arena"] >= result["chosen"]["memory"]);
  CHECK(result["stats"]["search_seconds"].is_number());
  CHECK(!json_of("plan").contains("stats"));
}

TEST_CASE_FIXTURE(Workspace, "the summary fits one screen") {
  const Outcome outcome = run("plan", {"--budget", "20K"});
  CHECK(outcome.status == 0);
  for (const char* words : {"Frontier:", "Chosen:", "a -> c", "Peak:", "graph input"}) {
    CHECK(contains(outcome.out, words));
  }
  CHECK(std::ranges::count(outcome.out, '\n') <= 36);
}

TEST_CASE_FIXTURE(Workspace, "a budget means the same however it is typed") {
  const nlohmann::json wanted = json_of("plan", {"--budget", "16384"});
  CHECK(wanted["chosen"]["arena"] <= 16384);
  for (const char* typed : {"16K", "16KiB", "0.015625 MiB"})
    CHECK(json_of("plan", {"--budget", typed}) == wanted);
}

TEST_CASE_FIXTURE(Workspace, "a budget that is too small gives the least that works, and writes nothing") {
  const Outcome tiny = run("plan", {"--budget", "100", "--json"});
  REQUIRE(tiny.status == 3);
  const nlohmann::json result = nlohmann::json::parse(tiny.out);
  CHECK(result["chosen"].is_null());
  const std::int64_t least = result["least"]["arena"];

  write_file(schedule, "old");
  const Outcome tight = run("plan", {"--budget", std::to_string(least - 1), "-o", schedule});
  check_refusal(tight, 3, "least budget that works is " + std::to_string(least) + " B");
  for (const char* words : {"Peak:", "--external-inputs", "--external-outputs"})
    CHECK(contains(tight.err, words));
  CHECK(read_file(schedule) == "old");
  CHECK(json_of("plan", {"--budget", std::to_string(least)})["chosen"]["arena"] == least);
}

TEST_CASE_FIXTURE(Workspace, "options move the least memory as they should") {
  const std::int64_t usual = least_memory();
  CHECK(least_memory({"--external-inputs", "--external-outputs"}) < usual);
  CHECK(least_memory({"--keep", "a"}) > 32 * 32 * 32);
  CHECK(least_memory({"--max-cascade", "1"}) > 32 * 32 * 32);
  CHECK(least_memory({"--axes", "1"}) > usual);
  CHECK(least_memory({"--shape", "image=1x64x64x3"}) > usual);
  CHECK(least_memory({"--goal", "least-memory"}) == usual);
}

TEST_CASE_FIXTURE(Workspace, "a search that runs out of time says so, and its schedule holds") {
  CHECK(json_of("plan", {"--time-limit", "0", "-o", schedule})["exact"] == false);
  CHECK(run("verify", {schedule}).status == 0);
}

TEST_CASE_FIXTURE(Workspace, "bad input and bad usage are status 2, and name the cause") {
  check_refusal(run("plan", {"--budget", "lots"}), 2, "--budget: 'lots' is not a size");
  check_refusal(run("plan", {"--target", "z80"}), 2, "ethos-u55-256");
  check_refusal(run("plan", {"--keep", "nothing"}), 2, "nothing");
  check_refusal(run("plan", {"--axes", "9"}), 2, "--axes");
  check_refusal(run("plan", {"-o", ""}), 2, "--output: it is empty");
  check_refusal(run("plan", {"--frobnicate"}), 2, "--frobnicate");
  check_refusal(run_sluice({"plan", folder / "absent.tflite"}), 2, "absent.tflite");
  check_refusal(run_sluice({"plan", folder.write("cut.json", "{\"parts\": [")}), 2, "line 1");
  check_refusal(run_sluice({}), 2, "plan");
}

TEST_CASE_FIXTURE(Workspace, "a schedule that cannot be written is status 1") {
  check_refusal(run("plan", {"-o", model + "/below_a_file.json"}), 1, "cannot write");
  check_refusal(run("plan", {"-o", folder / "typo/s.json"}), 1, "no folder");
  write_file(schedule, "old");
  check_refusal(run("plan", {"-o", schedule, "--report", folder / "."}), 1, "cannot write");
  CHECK(read_file(schedule) == "old");
}

TEST_CASE_FIXTURE(Workspace, "an output never replaces an input or another output") {
  const std::string before = read_file(model);
  check_refusal(run("plan", {"-o", model}), 2, "would replace the model");
  json_of("plan", {"-o", schedule});
  check_refusal(run("verify", {schedule, "-o", model}), 2, "would replace the model");
  check_refusal(run("verify", {schedule, "-o", schedule}), 2, "would replace the schedule");
  check_refusal(run("export", {"-o", model}), 2, "would replace the model");
  check_refusal(run("allocate", {"-o", model}), 2, "would replace the table");
  CHECK(read_file(model) == before);
  check_refusal(run("plan", {"--config", schedule, "-o", schedule}), 2, "would replace the target");
  check_refusal(run("plan", {"-o", schedule, "--report", schedule}), 2, "two outputs");
}

TEST_CASE_FIXTURE(Workspace, "a file behind the standard output is written to, not replaced") {
  const Outcome summary = run("plan", {"-o", schedule});
  CHECK(run("plan", {"-o", "/dev/stdout"}).out == read_file(schedule) + summary.out);
  check_refusal(run("allocate", {"-o", "-"}), 2, "name /dev/stdout");
}

TEST_CASE_FIXTURE(Workspace, "verify needs only the file that plan wrote") {
  const nlohmann::json chosen =
      json_of("plan", {"--budget", "12K", "--external-inputs", "--target", "cortex-m7", "--shape",
                       "image=1x24x24x3", "-o", schedule})["chosen"];
  const nlohmann::json verified = json_of("verify", {schedule});
  for (const char* key : {"memory", "cycles", "arena"}) CHECK(verified[key] == chosen[key]);
  check_refusal(run("verify", {schedule, "--target", "ethos-u55-128"}), 4, "another target");
  check_refusal(run("verify", {schedule, "--external-outputs"}), 4, "without --external-outputs");
  check_refusal(run("verify", {schedule, "--shape", "image=1x16x16x3"}), 4, "--shape differs");
}

TEST_CASE_FIXTURE(Workspace, "a schedule that was edited and does not hold is status 4") {
  json_of("plan", {"--budget", "16K", "-o", schedule});
  nlohmann::json file = nlohmann::json::parse(read_file(schedule));
  for (nlohmann::json& buffer : file["buffers"]) buffer["address"] = 0;
  write_file(schedule, file.dump());
  check_refusal(run("verify", {schedule}), 4, "collide at address 0");
}

TEST_CASE_FIXTURE(Workspace, "verify costs a schedule written by hand, and fills it in") {
  write_file(schedule, R"({"plans": [{"stages": ["a", "b", "c"], "stripe": [1, 1, 32, 4]}]})");
  const nlohmann::json costed = json_of("verify", {schedule, "-o", folder / "full.json"});
  // The input, the output, a ring of three rows and a ring of one.
  CHECK(costed["memory"] == 32 * 32 * 3 + 32 * 32 * 4 + (3 + 1) * 32 * 32);
  CHECK(json_of("verify", {folder / "full.json"}) == costed);
}

TEST_CASE("a trace has each node's task for each part") {
  const Workspace workspace;
  REQUIRE(workspace.run("plan", {"--trace", workspace.folder / "trace.json"}).status == 0);
  std::map<std::string, int> counts;
  for (const auto& event : nlohmann::json::parse(read_file(workspace.folder / "trace.json")))
    ++counts[event["name"]];
  CHECK(counts == std::map<std::string, int>{{"stripes", 3}, {"cost", 3}, {"merge", 3}, {"schedules", 3}});
}

TEST_CASE_FIXTURE(Workspace, "long figures keep their columns apart") {
  const std::string slow =
      folder.write("slow.json", R"({"base": "cortex-m4", "step_cycles": 1e9, "clock_hz": 1e6})");
  const std::string out = run("plan", {"--target", slow}).out;
  const std::string largest = format_count(json_of("plan", {"--target", slow})["frontier"][0]["cycles"]);
  REQUIRE(largest.size() >= 14);
  CHECK(contains(out, " " + largest + " "));
}

}  // namespace
}  // namespace sluice::testing
