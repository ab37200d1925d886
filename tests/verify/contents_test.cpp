#include "engine/verify/contents.h"

#include <doctest/doctest.h>

#include <array>
#include <random>

namespace sluice::testing {
namespace {

/// Calls `visit(flat position, element)` for each element of a rank-2 operand.
template <class Visit>
void for_each_element(const Operand& operand, const Visit& visit) {
  for (std::int64_t y = 0; y < operand.box[0].size(); ++y) {
    for (std::int64_t x = 0; x < operand.box[1].size(); ++x) {
      visit((operand.start[0] + y) % operand.shape[0] * operand.shape[1] +
                (operand.start[1] + x) % operand.shape[1],
            (operand.box[0].begin + y) * 100 + operand.box[1].begin + x);
    }
  }
}

TEST_CASE("boxes of contents agree with a record of every element") {
  std::mt19937 random(1);
  const auto below = [&](std::int64_t n) { return static_cast<std::int64_t>(random() % n); };
  const Shape shape{4, 5};
  replay::Contents contents;
  std::array<std::int64_t, 20> record;
  record.fill(-1);
  int found = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    Operand operand{.shape = shape};
    for (const std::int64_t extent : shape) {
      const std::int64_t begin = below(6);
      operand.box.push_back({begin, begin + 1 + below(extent)});
      operand.start.push_back((begin + (below(16) == 0)) % extent);
    }
    bool held = true;
    for_each_element(operand, [&](auto at, auto element) { held = held && record[at] == element; });
    REQUIRE(contents.holds(operand, 0) == held);
    found += held;
    if (below(8) > 0) {
      contents.put(operand, 0);
      for_each_element(operand, [&](auto at, auto element) { record[at] = element; });
    } else {
      const Range span{below(20), below(21)};
      contents.erase(shape, span);
      std::fill_n(record.begin() + span.begin, span.size(), -1);
    }
  }
  CHECK(found > 500);
}

}  // namespace
}  // namespace sluice::testing
