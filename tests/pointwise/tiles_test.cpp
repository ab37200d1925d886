#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "sluice/error.h"
#include "sluice/pointwise.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

PointwiseLayer layer_of(const std::vector<std::int64_t>& row) {
  return {row[0],
          row[1],
          row[2],
          row[3],
          {.stride = {row[4], row[5]}, .padding = {row[6], row[7], row[6], row[7]}}};
}

std::optional<nlohmann::json> pointwise_vectors() {
  const auto path = testing::shared_file("vectors/pointwise.json");
  if (!path) return {};
  return nlohmann::json::parse(std::ifstream(*path));
}

TEST_CASE("the default tiles divide their extents") {
  CHECK(default_tiles({56, 56, 64, 256}, 16) == PointwiseTiles{16, 16, 1, 28});
  CHECK(default_tiles({14, 14, 256, 1024}, 16) == PointwiseTiles{16, 16, 2, 14});
  CHECK(default_tiles({13, 13, 1024, 255}, 16) == PointwiseTiles{8, 15, 1, 13});
  CHECK(default_tiles({73, 73, 64, 17}, 8) == PointwiseTiles{1, 1, 1, 1});
  CHECK(default_8_bit_tiles({7, 7, 24, 96}) == PointwiseTiles{12, 16, 1, 7});
  CHECK_THROWS_AS(default_8_bit_tiles({7, 7, 6, 20}), InputError);
  CHECK_THROWS_AS(default_tiles({0, 7, 8, 8}, 8), InputError);
}

TEST_CASE("the default tiles are TVM's") {
  const auto vectors = pointwise_vectors();
  if (!vectors) return;
  for (const std::string kind : {"tiles", "int8_tiles"}) {
    for (const auto& row : vectors->at(kind)) {
      CAPTURE(row.dump());
      const auto choose = [&] {
        return kind == "tiles" ? default_tiles(layer_of(row[0]), row[1])
                               : default_8_bit_tiles(layer_of(row[0]));
      };
      if (row[2].is_null()) {
        CHECK_THROWS_AS(choose(), InputError);
      } else {
        CHECK(choose() == PointwiseTiles{row[2][0], row[2][1], row[2][2], row[2][3]});
      }
    }
  }
}

TEST_CASE("weights are packed as TVM packs them") {
  const auto vectors = pointwise_vectors();
  if (!vectors) return;
  for (const auto& row : vectors->at("packing")) {
    const std::vector<int> source = row["source"];
    for (const int shift : {0, 8}) {  // A byte of each weight's index at a time.
      std::vector<std::int8_t> weights;
      std::vector<std::int8_t> expected;
      for (int i = 0; i < source.size(); ++i) {
        weights.push_back(static_cast<std::int8_t>(i >> shift));
        expected.push_back(static_cast<std::int8_t>(source[i] >> shift));
      }
      CHECK(pointwise::pack_quads(weights, row["ic"]) == expected);
    }
  }
}

TEST_CASE("packing pads the remainders rather than dropping them") {
  const std::vector<std::int8_t> packed = pointwise::pack_quads(std::vector<std::int8_t>(120, 1), 6);
  CHECK(packed.size() == 32 * 8);
  CHECK(std::ranges::count(packed, 1) == 120);
}

TEST_CASE("the 8-bit product never saturates") {
  nlohmann::json rows = {{{255, 255, 255, 255}, {127, 127, 127, 127}, 129540},
                         {{255, 255, 255, 255}, {-128, -128, -128, -128}, -130560}};
  if (const auto vectors = pointwise_vectors())
    rows.insert(rows.end(), vectors->at("dot").begin(), vectors->at("dot").end());
  for (const pointwise::InstructionSet& set : pointwise::instruction_sets()) {
    for (const Product product : {Product::quads, Product::pairs}) {
      for (const auto& row : rows) {
        CAPTURE(set.name);
        CAPTURE(row.dump());
        const std::vector<std::uint8_t> input = row[0];
        const std::vector<std::int8_t> weights = row[1];
        std::int32_t sum = 0;
        pointwise::Convolution({DataType::uint8, 4, 1, weights.data()}, set, product)
            .run({1, 1, 4, 1}, {}, pointwise::ImageLayout::nhwc, input.data(), &sum);
        CHECK(sum == row[2].get<int>());
      }
    }
  }
}

TEST_CASE("searched tiles fit the registers, and cost no less than the bound") {
  for (const Simd simd : {Simd{4, 16}, Simd{4, 32}, Simd{8, 16}, Simd{8, 16, true}, Simd{16, 32, true}}) {
    for (const Product product : {Product::floats, Product::pairs, Product::quads}) {
      const TileSearch search(simd, product, 96, Repetition::often);
      for (const std::int64_t pixels : {1, 2, 7, 49, 73 * 73}) {
        for (const std::int64_t channels : {1, 17, 24, 255, 1024}) {
          const auto [tiles, cycles] = search.best(pixels, channels);
          const std::int64_t vectors = tiles.output_block / simd.lanes;
          if (!takes_strassen(product, simd, 96, channels, tiles)) {
            CHECK(tiles.height * tiles.width * vectors + vectors + 1 <= simd.registers);
          }
          CHECK(tiles.width <= pixels);
          CHECK(cycles >= search.least_cycles() * pixels * ceil_div(channels, simd.lanes) * (1 - 1e-9));
        }
      }
    }
  }
}

TEST_CASE("Strassen's tile is chosen only where it pays") {
  const Simd avx2{8, 16};
  const auto chosen = [&](std::int64_t pixels, std::int64_t inputs, std::int64_t outputs,
                          Repetition repetition = Repetition::often) {
    return takes_strassen(Product::pairs, avx2, inputs, outputs,
                          TileSearch(avx2, Product::pairs, inputs, repetition).best(pixels, outputs).tiles);
  };
  CHECK(chosen(49, 512, 256));
  CHECK_FALSE(chosen(49, 512, 256, Repetition::once));
  CHECK_FALSE(chosen(8, 512, 256));
  CHECK_FALSE(chosen(49, 64, 256));
  CHECK_FALSE(chosen(49, 500, 256));
  CHECK_FALSE(chosen(49, 512, 250));
}

TEST_CASE("prime sizes get partial tiles") {
  const PointwiseTiles tiles = TileSearch({8, 16}, Product::floats, 64).best(73 * 73, 17).tiles;
  CHECK(tiles.output_block == 24);
  CHECK(tiles.width == 4);
}

}  // namespace
}  // namespace sluice
