#include "sluice/layout.h"

#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "sluice/error.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

DeviceRange in_layout(std::string_view name, std::string_view range, std::string_view letters = {}) {
  return device_range(parse_shape_range(range), layout_named(name), letters);
}

TEST_CASE("every published case of a range in a layout") {
  const auto path = testing::shared_file("vectors/layouts.json");
  if (!path) return;
  const auto cases = nlohmann::json::parse(std::ifstream(*path))["cases"];
  CHECK(cases.size() > 200);
  for (const auto& each : cases) {
    INFO(each.dump());
    Layout layout = find_layout(each["format"].get<std::string>()).value_or(Layout{});
    layout.c0 = each.value("c0", 0);
    ShapeRange range;
    for (const auto& axis : each["range"]) range.push_back({axis[0], axis[1]});
    if (each["right"] == "error") {
      CHECK_THROWS_AS(device_range(range, layout), InputError);
      continue;
    }
    DeviceRange right;
    for (const auto& axis : each["right"]) right.push_back({axis[0], axis[1]});
    CHECK(device_range(range, layout) == right);
  }
}

TEST_CASE("a device range is the hull of the device shapes") {
  std::mt19937 random(1);
  for (int round = 0; round < 360; ++round) {
    const Layout layout{static_cast<Format>(round % (static_cast<int>(Format::oihwio) + 1))};
    ShapeRange range;
    for (const int limit : {70, 40, 4}) {
      const std::int64_t min = random() % limit;
      range.push_back({min, min + static_cast<std::int64_t>(random() % (limit / 4 + 1))});
    }
    DeviceRange hull;
    for (Shape at{range[0].min, 0, 0}; at[0] <= range[0].max; ++at[0]) {
      for (at[1] = range[1].min; at[1] <= range[1].max; ++at[1]) {
        if (layout.format == Format::fractal_zn_lstm && at[1] < at[0] / 4) continue;
        for (at[2] = range[2].min; at[2] <= range[2].max; ++at[2]) {
          const DeviceShape shape = device_shape(at, layout);
          for (int axis = 0; axis < shape.size(); ++axis) {
            if (axis == hull.size()) hull.push_back({shape[axis]});
            hull[axis] = {std::min(hull[axis].min, shape[axis]), std::max(hull[axis].max, shape[axis])};
          }
        }
      }
    }
    INFO(to_string(layout), " ", to_string(range));
    if (hull.empty()) {
      CHECK_THROWS_AS(device_range(range, layout), InputError);
    } else {
      CHECK(device_range(range, layout) == hull);
    }
  }
}

TEST_CASE("bricks and the blocks of CPU kernels") {
  CHECK(in_layout("NHCWB16", "1,3..40,8..,7") == DeviceRange{{1}, {8, -1}, {1, 3}, {7}, {16}});
  CHECK(in_layout("nChw8c", "2,20,5,7") == DeviceRange{{2}, {3}, {5}, {7}, {8}});
  CHECK(in_layout("OIHW4i8o", "20,6,3,1") == DeviceRange{{3}, {2}, {3}, {1}, {4}, {8}});
}

TEST_CASE("short ranges") {
  CHECK(in_layout("NHWC", "5,7", "HW") == DeviceRange{{1}, {5}, {7}, {1}});
  CHECK(in_layout("ND", "scalar") == DeviceRange{{1}});
  CHECK_THROWS_AS(in_layout("NHWC", "5,7", "HH"), InputError);
  CHECK_THROWS_AS(in_layout("NHWC", "5,7", "H"), InputError);
}

TEST_CASE("a product that overflows is an error") {
  CHECK_THROWS_AS(in_layout("FRACTAL_Z", "1,16,9000000000,9000000000"), InputError);
}

TEST_CASE("layout names") {
  for (const char* name : {"ND", "C1HWNCoC0", "FRACTAL_Z:32", "NCHW8c", "NCHWc", "OIHW4i16o"}) {
    CHECK(to_string(layout_named(name)) == name);
  }
  CHECK(layout_named("FracZ").format == Format::fractal_z);
  for (const char* name : {"", "NCHW0c", "NHWC:8", "NC1HWC0:", "NCHW8"}) CHECK_FALSE(find_layout(name));
}

TEST_CASE("ranges as people type them") {
  const ShapeRange range{{1}, {3}, {96, 320, 32}, {8, unbounded}};
  for (const char* text : {"1x3x96..320:32x8..", "1,3,96..320:32,8..-1", " [1, 3, 96 .. 320 : 32, 8..] "}) {
    CHECK(parse_shape_range(text) == range);
  }
  CHECK(to_string(range) == "1x3x96..320:32x8..");
  CHECK(parse_shape_range("?,-1") == ShapeRange{{1, unbounded}, {1, unbounded}});
  for (const char* text :
       {"1xx3", "1x", "4..2", "-2", "1..4:0", "1.5", "a", "..4", "1x1x1x1x1x1x1x1", "99999999999999999999"}) {
    CHECK_THROWS_AS(parse_shape_range(text), InputError);
  }
}

TEST_CASE("recorded shapes and bounds") {
  CHECK(range_of({-1, 64}) == ShapeRange{{1, unbounded}, {64}});
  CHECK(range_of({-1, 64}, {2, 64}, {8, 64}) == ShapeRange{{2, 8}, {64}});
  CHECK_THROWS_AS(range_of({-1, 64}, {2}, {8, 64}), InputError);
}

TEST_CASE("the largest shape of a range") {
  const std::vector<std::string> texts{"a=b=1x96..330:32", "c=4"};
  CHECK(largest(parse_input_ranges(texts)) == InputShapes{{"a=b", {1, 320}}, {"c", {4}}});
  CHECK(varies(parse_input_ranges(texts)));
  CHECK_FALSE(varies({{"x", {{4, 6, 3}}}}));
  CHECK_THROWS_WITH_AS(largest({{"x", {{1}, {8, unbounded}}}}), doctest::Contains("--shape x=1x8..512"),
                       InputError);
}

}  // namespace
}  // namespace sluice
