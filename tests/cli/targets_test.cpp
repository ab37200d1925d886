#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "sluice/ethos_u.h"
#include "sluice/files.h"
#include "sluice/targets.h"
#include "tests/cli/command.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

using testing::contains;

std::string refusal(const TargetRequest& request) {
  try {
    find_target(request);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

/// As Notepad saves it.
std::string for_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : text) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  return saved;
}

TEST_CASE("sluice targets lists the targets, and prints one") {
  const testing::Outcome list = testing::run_sluice({"targets"});
  for (const BuiltInTarget& target : built_in_targets()) CHECK(contains(list.out, target.name + " "));
  CHECK(testing::run_sluice({"targets", "cortex-m7"}).out == target_json(cortex_m(7)));
  Target cached = ethos_u65(256);
  cached.regions[0].size = 100 << 10;
  cached.spill_region = 1;
  CHECK(testing::run_sluice({"targets", "--accelerator-config", "ethos-u65-256", "--config", "Arm/vela.ini",
                             "--system-config", "Ethos_U65_High_End", "--memory-mode", "Dedicated_Sram_384KB",
                             "--arena-cache-size", "100KiB"})
            .out == target_json(cached));
  CHECK(testing::run_sluice({"targets", "cortex-m0"}).status == 2);
}

TEST_CASE("a new region writes as fast as it reads, unless it says otherwise") {
  const testing::ScratchFolder folder;
  const std::string file =
      folder.write("chip.json", R"({"base": "cpu", "regions": [{"name": "l3", "read_bandwidth": 8}]})");
  CHECK(find_target({file}).regions.back().write_bandwidth == 8);
}

TEST_CASE("each built-in target reads back from its file") {
  const testing::ScratchFolder folder;
  for (const BuiltInTarget& built_in : built_in_targets()) {
    const std::string text = target_json(find_target({built_in.name}));
    CHECK(target_json(find_target({folder.write("chip.json", text)})) == text);
    CHECK(target_json(find_target({folder.write("chip.json", for_windows("// Mine\n" + text))})) == text);
  }
}

TEST_CASE("the sample target file describes its chip") {
  const Target target = find_target({testing::source_file("samples/microcontroller.json")});
  CHECK(target.regions[target.fast_region].size == 320 << 10);
  CHECK(target.regions[target.constant_region].name == "flash");
  CHECK(dynamic_cast<const GenericModel&>(*target.cost_model).throughput().quantum == Shape{4});
  CHECK_FALSE(target.capabilities.prefetch);
}

TEST_CASE("a target file changes only what it names of its base") {
  const testing::ScratchFolder folder;
  Target expected = ethos_u65(512);
  expected.name = "mine";
  expected.regions[0].size = 1 << 20;
  expected.spill_region = 1;
  const std::string file = folder.write(
      "mine.json",
      R"({"base": "ethos-u65-512", "regions": [{"name": "sram", "size": "1MiB"}], "spill_region": "dram"})");
  CHECK(target_json(find_target({file})) == target_json(expected));
}

TEST_CASE("a mistake in a target file is named, with what is valid") {
  const testing::ScratchFolder folder;
  for (const auto& [text, piece] : std::vector<std::pair<std::string, std::string>>{
           {R"({"base": "ethos-u85"})", "cortex-m55"},
           {R"({"base": "cpu", "alignmnet": 4})", "alignment"},
           {R"({"base": "cpu", "fast_region": "l2"})", "cache"},
           {R"({"base": "cpu", "capabilities": {"dma": true}})", "prefetch"},
           {R"({"base": "cpu", "regions": [{"name": "l3"}]})", "bandwidth"},
           {R"({"base": "cpu", "regions": [{"name": "Cache ", "bandwidth": 8}]})", "spell it \"cache\""},
           {R"({"base": "cpu", "regions": [{"name": "", "bandwidth": 8}]})", "needs a name"},
           {R"({"base": "cpu", "compute": {"lanes": 6}})", "4, 8 or 16"},
           {R"({"base": "cortex-m4", "compute": {"macs_per_cycle": 0}})", "macs_per_cycle"},
           {R"({"regions": [{"name": "ram", "bandwidth": 4}]})", "compute"}}) {
    const std::string message = refusal({folder.write("chip.json", text)});
    CHECK_MESSAGE((contains(message, "chip.json") && contains(message, piece)), message);
  }
  CHECK(contains(refusal({"ethos-u55"}), "ethos-u55-128"));
  CHECK(contains(refusal({"vela.ini"}), "--config"));
}

TEST_CASE("Vela's own systems have Vela's figures") {
  CHECK(target_json(find_target({.memory_mode = "Shared_Sram"})) == target_json(ethos_u55(256)));
  CHECK(target_json(find_target({.accelerator_config = "ethos-u65-512", .config = {"Arm/vela.ini"}})) ==
        target_json(ethos_u65(512)));
  const auto path = testing::shared_file("peers/vela-systems.json");
  if (!path) return;
  const auto systems = nlohmann::json::parse(std::ifstream(*path))["system_configs"];
  for (const auto& item : systems.items()) {
    const std::string& name = item.key();
    const auto& system = item.value();
    if (contains(name, "U85")) continue;
    CAPTURE(name);
    const Target target = find_target(
        {.name = contains(name, "U55") ? "ethos-u55-128" : "ethos-u65-256", .system_config = name});
    CHECK(target.clock_hz == system["core_clock"].get<double>());
    for (const int port : {0, 1}) {
      const std::string memory = system[port == 0 ? "axi0_port" : "axi1_port"];
      CHECK(target.regions[port].read_bandwidth == system["derived_bytes_per_cycle"][memory].get<double>());
      CHECK(target.regions[port].burst == system[memory + "_burst_length"].get<Bytes>());
      CHECK(target.regions[port].read_latency == system[memory + "_read_latency"].get<Cycles>());
    }
  }
}

TEST_CASE("an .ini file inherits and overrides, however it is saved") {
  const testing::ScratchFolder folder;
  const std::string text = read_file(testing::source_file("samples/board.ini"));
  std::string returns_only = text;
  std::ranges::replace(returns_only, '\n', '\r');
  for (const std::string& saved : {text, for_windows(text), returns_only}) {
    TargetRequest request{.accelerator_config = "ethos-u65-256",
                          .config = {folder.write("board.ini", saved)}};
    const Target target = find_target(request);
    CHECK(target.clock_hz == 800e6);
    CHECK(target.regions[0].size == 256 << 10);
    CHECK(target.regions[1].read_bandwidth == 8);
    CHECK(target.regions[1].read_latency == 500);
    CHECK(target.spill_region == 1);
    request.arena_cache_size = 1000;
    CHECK(find_target(request).regions[0].size == 1000);
  }
}

TEST_CASE("a mistake in an .ini file is named, with what is valid") {
  const testing::ScratchFolder folder;
  for (const auto& [text, piece] : std::vector<std::pair<std::string, std::string>>{
           {"[System.A]\ncore_clock=1", "[System_Config.NAME]"},
           {"[System_Config.A]\nclock=1", "core_clock"},
           {"[System_Config.A]\ncore_clock=fast", "'fast'"},
           {"[System_Config.A]\naxi0_port=Rom", "OffChipFlash"},
           {"[System_Config.A]\ninherit=System_Config.B", "Ethos_U65_High_End"},
           {"[Memory_Mode.A]\ninherit=Memory_Mode.A", "itself"},
           {"[Memory_Mode.A]\narena_mem_area=Axi1", "Sram or Dram"},
           {"[Memory_Mode.A]\narena_cache_size=1\n[Memory_Mode.B]\narena_cache_size=2", "--memory-mode"},
           {"core_clock=1", "before any section"},
           {"[System_Config.A]\ncore_clock", "line 2"}}) {
    const std::string message = refusal({.config = {folder.write("board.ini", text)}});
    CHECK_MESSAGE(contains(message, piece), message);
  }
  CHECK(contains(refusal({.memory_mode = "Shared"}), "Shared_Sram"));
  CHECK(contains(refusal({.accelerator_config = "ethos-u85-256"}), "ethos-u65-512"));
  CHECK(contains(refusal({.name = "cpu", .memory_mode = "Shared_Sram"}), "Ethos-U"));
}

TEST_CASE("the regions of a base count towards the limit, so that every target reads back") {
  const auto with_added = [](int count) {
    std::string text = R"({"base": "cortex-m4", "regions": [{"name": "sram"})";
    for (int i = 0; i < count; ++i) text += R"(, {"bandwidth": 1, "name": "r)" + std::to_string(i) + "\"}";
    return read_target(parse_json(text + "]}", "chip.json"));
  };
  CHECK(read_target(parse_json(target_json(with_added(62)), "again.json")).regions.size() == 64);
  CHECK_THROWS_WITH_AS(with_added(63), doctest::Contains("more than 64 regions"), InputError);
}

}  // namespace
}  // namespace sluice
