#include "sluice/firmware.h"

#include <doctest/doctest.h>

#include <cstdlib>

#include "sluice/files.h"
#include "tests/run/cases.h"
#include "tests/support/random_schedule.h"
#include "tests/support/seeds.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

using doctest::Contains;

constexpr std::string_view driver_start = R"(#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const unsigned char* bytes;
  size_t row_bytes, next;
  int once;
} camera;

void supply(void* context, int input, size_t row, size_t offset, size_t bytes, void* to) {
  camera* c = context;
  const size_t start = row * c->row_bytes + offset;
  if (input != 0 || offset + bytes > c->row_bytes || (c->once && start < c->next)) abort();
  memcpy(to, c->bytes + start, bytes);
  c->next = start + bytes;
}

void expect(const char* model, const void* got, const void* wanted, size_t bytes) {
  if (memcmp(got, wanted, bytes) == 0) return;
  fprintf(stderr, "%s gives other bytes than the executor\n", model);
  exit(1);
}
)";

std::string literal(const Array& array) {
  std::string text = "(const unsigned char[]){";
  for (const std::byte byte : array.bytes) text += std::to_string(std::to_integer<int>(byte)) + ",";
  return text + "}";
}

/// Links the firmware of many schedules into one program, which compares each with the executor.
class Bench {
 public:
  /// `name` is in capitals, so that it starts the macros too. The graph has one input.
  void add(const std::string& name, const Schedule& schedule) {
    for (const Firmware::File& file : emit_firmware(schedule, name).files) {
      files_.push_back({folder_ / file.name, file.text});
      if (file.name.ends_with(".c")) sources_ += " " + file.name;
    }
    includes_ += "#include \"" + name + ".h\"\n";
    std::string text = check(schedule, files_[files_.size() - 4].contents);
    for (std::size_t at = 0; (at = text.find('@', at)) != text.npos;) text.replace(at, 1, name);
    main_ += text;
  }

  int build_and_run() {
    files_.push_back(
        {folder_ / "main.c", std::string(driver_start) + includes_ + "int main(void) {\n" + main_ + "}\n"});
    write_files(files_);
    const std::string command = "cd '" + folder_.string() +
                                "' && '" SLUICE_CC
                                "' -std=c99 -pedantic -Wall -Wextra "
                                "-Werror -fsanitize=address,undefined -fno-sanitize-recover=all main.c" +
                                sources_ + " -o check && ASAN_OPTIONS=detect_leaks=0 ./check";
    const int status = std::system(command.c_str());
    if (status == 0) std::filesystem::remove_all(folder_);
    return status;
  }

 private:
  /// A block of C, in which @ stands for the prefix.
  static std::string check(const Schedule& schedule, const std::string& header) {
    const Graph& graph = *schedule.graph;
    const std::vector<Array> inputs = random_inputs(graph);
    const std::vector<Array> outputs = run(schedule, inputs);
    std::string before = "{\n  void* arena = malloc(@_ARENA_BYTES);\n";
    std::string call = "  @_run(arena";
    std::string after;
    if (graph.tensors[graph.inputs[0]].external) {
      before += "  camera c = {" + literal(inputs[0]) + ", @_INPUT0_ROW_BYTES, 0, @_READS_ROWS_ONCE};\n";
      call += ", supply, &c";
    } else {
      before += "  memcpy(@_input0(arena), " + literal(inputs[0]) + ", @_INPUT0_BYTES);\n";
    }
    CHECK(header.find("ARENA_BYTES " + std::to_string(schedule.arena()) + "\n") != header.npos);
    for (int i = 0; i < outputs.size(); ++i) {
      const std::string bytes = "@_OUTPUT" + std::to_string(i) + "_BYTES";
      std::string output = "@_output" + std::to_string(i) + "(arena)";
      if (graph.tensors[graph.outputs[i]].external) {
        output = "output" + std::to_string(i);
        before += "  void* " + output + " = malloc(" + bytes + ");\n";
        call += ", " + output;
      }
      after += "  expect(\"@\", " + output + ", " + literal(outputs[i]) + ", " + bytes + ");\n";
    }
    return before + call + ");\n" + after + "}\n";
  }

  std::filesystem::path folder_ = SLUICE_SCRATCH;
  std::vector<OutputFile> files_;
  std::string sources_;
  std::string includes_;
  std::string main_;
};

/// Of many random schedules, the one with the longest cascade.
Schedule striped_case(int seed) {
  Target target = random_target(seed);
  target.spill_region.reset();
  Graph graph = random_case(seed, seed % 4 == 3 ? DataType::uint8 : DataType::int8);
  // Firmware has no way to hand back an input that it never holds.
  if (std::ranges::count(graph.outputs, graph.inputs[0]) > 0) graph.tensors[graph.inputs[0]].external = false;
  const Schedule plain = plain_schedule(std::move(graph), target);
  Schedule best = plain;
  for (int trial = 0; trial < 40; ++trial) {
    const std::optional<Schedule> schedule = random_schedule(plain, seed * 40 + trial);
    if (schedule && schedule->plans.size() <= best.plans.size()) best = *schedule;
  }
  return best;
}

TEST_CASE("the firmware of random graphs links together and gives the executor's bytes") {
  constexpr int batch = 8;
  for (int first = 0; first < seeds(batch); first += batch) {
    Bench bench;
    for (int seed = first; seed < first + batch; ++seed)
      bench.add("M" + std::to_string(seed), striped_case(seed));
    REQUIRE(bench.build_and_run() == 0);
  }
}

TEST_CASE("names stay text") {
  Builder net("a */ b ?\?/\n#error \\");
  const TensorId x = net.input("in*/ #error \"\n\xc3\xa9\\", {1, 4, 4, 2});
  const TensorId y = net.apply({.kind = Op::clamp, .activation = relu}, {x}, {.name = "/* ?\?/\r\n*/"});
  Bench bench;
  bench.add("NAMES", plain_schedule(net.finish({y})));
  CHECK(bench.build_and_run() == 0);
}

TEST_CASE("any name gives a safe prefix") {
  const std::pair<const char*, const char*> prefixes[] = {{"mobilenet_v2", "mobilenet_v2"},
                                                          {"my model (1).int8", "my_model_1_int8"},
                                                          {"3d", "model_3d"},
                                                          {"", "model"},
                                                          {"../\xc3\xa9", "model"},
                                                          {"stdint", "model_stdint"},
                                                          {"sl_conv", "model_sl_conv"}};
  for (const auto& [name, prefix] : prefixes) {
    CHECK(symbol_prefix(name) == prefix);
    CHECK(symbol_prefix(prefix) == prefix);
  }
  CHECK_THROWS_WITH_AS(emit_firmware(striped_case(0), "a-b"), Contains("'a_b' is"), InputError);
}

TEST_CASE("all that cannot be emitted is listed") {
  Builder net;
  const TensorId state = net.declare({"memory", {4}, DataType::float32, Role::state});
  const TensorId sum = net.add(net.input("x", {4}, DataType::float32), state);
  const Graph graph = net.finish(net.opaque("TOPK", {sum}, {{2}}));
  for (const char* piece : {"TOPK", "it computes in float32", "'memory': it is state"}) {
    CHECK_THROWS_WITH_AS(check_emittable(graph), Contains(piece), InputError);
  }
}

}  // namespace
}  // namespace sluice::testing
