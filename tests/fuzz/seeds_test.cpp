#include <doctest/doctest.h>

#include <random>

#include "sluice/files.h"
#include "tests/fuzz/readers.h"
#include "tests/support/shared_files.h"

namespace sluice::testing {
namespace {

TEST_CASE("each reader accepts its seeds, and takes damage to them as bad input or not at all") {
  for (const Reader& reader : readers()) {
    const std::filesystem::path folder = source_file("tests/fuzz/seeds") / reader.name;
    if (!exists(folder)) continue;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
      CAPTURE(path.string());
      const std::string seed = read_file(path);
      CHECK_NOTHROW(reader.read(seed));
      std::mt19937 random(1);
      for (int round = 0; round < 100; ++round) {
        CAPTURE(round);
        CHECK_NOTHROW(reader.accepts(seed.substr(0, random() % seed.size())));
        std::string damaged = seed;
        const char other = seed[random() % seed.size()];
        damaged[random() % seed.size()] = other;
        CHECK_NOTHROW(reader.accepts(damaged));
      }
    }
  }
}

}  // namespace
}  // namespace sluice::testing
