// A damaged file gives a valid graph or an InputError. Any other exception fails the test, such as the
// std::bad_alloc of the cap on memory.

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "sluice/files.h"
#include "sluice/model_file.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

/// While it lives, the process may take 60 s more processor time and 256 MiB more address space. Space is not
/// capped under a sanitizer, which reserves terabytes and holds freed memory back.
class Caps {
 public:
  Caps() {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t space = pages * sysconf(_SC_PAGESIZE);
    if (space > 0 && space < rlim_t{1} << 40) lower(RLIMIT_AS, space + (rlim_t{256} << 20));
    lower(RLIMIT_CPU, std::clock() / CLOCKS_PER_SEC + 60);
  }
  Caps(const Caps&) = delete;
  Caps& operator=(const Caps&) = delete;
  ~Caps() {
    for (const auto& [resource, limit] : before_) setrlimit(resource, &limit);
  }

 private:
  void lower(int resource, rlim_t most) {
    rlimit limit{};
    getrlimit(resource, &limit);
    before_.emplace_back(resource, limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    setrlimit(resource, &limit);
  }

  std::vector<std::pair<int, rlimit>> before_;
};

bool reads(ModelFormat format, std::string bytes) {
  Model model;
  try {
    model = read_model(format, std::move(bytes));
  } catch (const InputError&) {
    return false;
  }
  validate(model.graph);
  return true;
}

TEST_CASE_FIXTURE(Caps, "every truncation of a real model is refused") {
  for (const auto& [format, name] : {std::pair(ModelFormat::tflite, "corpus/tflite/micro_speech.tflite"),
                                     {ModelFormat::part_graph, "graphs/micro_speech.json"}}) {
    const auto path = testing::shared_file(name);
    if (!path) return;
    const std::string bytes = read_file(*path);
    int read = 0;
    for (std::size_t size = 0; size < bytes.size(); ++size) read += reads(format, bytes.substr(0, size));
    CHECK(read < 4);  // Only padding may go.
  }
}

TEST_CASE_FIXTURE(Caps, "a thousand corruptions of each of several real models") {
  for (const char* name :
       {"micro_speech", "mlperf_kws", "mnist_lstm", "while_loop", "fastestdet_shufflenetv2"}) {
    const auto path = testing::shared_file("corpus/tflite/" + std::string(name) + ".tflite");
    if (!path) return;
    const std::string bytes = read_file(*path);
    int read = 0;
    for (int seed = 0; seed < 1000; ++seed) {
      CAPTURE(*path);
      CAPTURE(seed);
      std::mt19937 random(seed);
      std::string damaged = bytes;
      // Small words are indices, extents and counts. The rest are mostly weights.
      for (int left = 1 + seed % 4; left > 0;) {
        const std::size_t word = random() % (bytes.size() / 4) * 4;
        if (bytes[word + 2] != 0 || bytes[word + 3] != 0) continue;
        damaged[word + (seed % 3 == 0 ? random() % 4 : 0)] =
            static_cast<char>(random() % (seed % 2 == 0 ? 8 : 256));
        --left;
      }
      read += reads(ModelFormat::tflite, std::move(damaged));
    }
    CHECK((read > 0 && read < 1000));
  }
}

TEST_CASE_FIXTURE(Caps, "a thousand wrong numbers in each form of part graph") {
  const char* const numbers[] = {"0",    "1",     "2", "7", "-1", "0.5", "1e9", "1099511627776",
                                 "9e18", "1e300", "[]"};
  for (const auto& path : {std::optional(testing::source_file("samples/mobilenet_v2.json")),
                           testing::shared_file("graphs/micro_speech.json")}) {
    if (!path) continue;
    const std::string text = read_file(*path);
    int read = 0;
    for (int seed = 0; seed < 1000; ++seed) {
      CAPTURE(seed);
      std::mt19937 random(seed);
      const std::size_t at = text.find_first_of("0123456789", random() % (text.size() - 200));
      const std::size_t size = text.find_first_not_of("0123456789", at) - at;
      read += reads(ModelFormat::part_graph,
                    std::string(text).replace(at, size, numbers[seed % std::size(numbers)]));
    }
    CHECK((read > 0 && read < 1000));
  }
}

TEST_CASE_FIXTURE(Caps, "a file past the limit is refused without being read") {
  for (const auto& [name, limit] :
       {std::pair("huge.tflite", max_file_bytes), {"huge.json", max_text_bytes}}) {
    const auto path = std::filesystem::temp_directory_path() / (std::to_string(getpid()) + name);
    write_file(path, "");
    std::filesystem::resize_file(path, limit + 1);
    CHECK_THROWS_WITH_AS(read_model(path), doctest::Contains("larger than the limit"), InputError);
    std::filesystem::remove(path);
  }
}

}  // namespace
}  // namespace sluice
