#include "sluice/allocate.h"

#include <doctest/doctest.h>

#include <random>

#include "sluice/buffer_table.h"
#include "sluice/files.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

using Requests = std::vector<AllocationRequest>;

AllocationRequest buffer(std::int64_t begin, std::int64_t end, Bytes size, Bytes alignment = 1) {
  return {{{{begin, end}, size}}, alignment};
}

bool meet(Range a, Range b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

Range bytes_of(const Piece& piece, Bytes address) {
  return {address + piece.offset, address + piece.offset + piece.size};
}

bool collides_with_earlier(const Requests& requests, const std::vector<Bytes>& addresses, int index) {
  for (int other = 0; other < index; ++other) {
    for (const Piece& a : requests[index].pieces) {
      for (const Piece& b : requests[other].pieces) {
        if (meet(a.lifetime, b.lifetime) &&
            meet(bytes_of(a, addresses[index]), bytes_of(b, addresses[other]))) {
          return true;
        }
      }
    }
  }
  return false;
}

Bytes height(const AllocationRequest& request) {
  Bytes top = 0;
  for (const Piece& piece : request.pieces) {
    if (piece.size > 0 && !piece.lifetime.empty()) top = std::max(top, piece.offset + piece.size);
  }
  return top;
}

Allocation checked(const Requests& requests, const AllocationOptions& options = {}) {
  Allocation result = allocate(requests, options);
  REQUIRE(result.addresses.size() == requests.size());
  Bytes arena = 0;
  for (int i = 0; i < requests.size(); ++i) {
    REQUIRE(result.addresses[i] >= 0);
    REQUIRE(result.addresses[i] % requests[i].alignment == 0);
    REQUIRE_FALSE(collides_with_earlier(requests, result.addresses, i));
    arena = std::max(arena, result.addresses[i] + height(requests[i]));
  }
  REQUIRE(result.arena == arena);
  REQUIRE(result.peak <= result.lower_bound);
  REQUIRE(result.lower_bound <= result.arena);
  return result;
}

/// Tries every address for every request.
bool fits(const Requests& requests, Bytes capacity, std::vector<Bytes> addresses = {}) {
  const int next = static_cast<int>(addresses.size());
  if (next == requests.size()) return true;
  for (addresses.push_back(0); addresses[next] + height(requests[next]) <= capacity;
       addresses[next] += requests[next].alignment) {
    if (!collides_with_earlier(requests, addresses, next) && fits(requests, capacity, addresses)) return true;
  }
  return false;
}

struct Mix {
  int requests;
  int times;
  int max_size;
  int max_alignment = 1;
  int max_pieces = 1;
  int max_offset = 0;
};

Requests random_requests(unsigned seed, const Mix& mix) {
  std::mt19937 random(seed);
  const auto upto = [&](int limit) { return static_cast<std::int64_t>(random() % (limit + 1)); };
  Requests requests(mix.requests);
  for (AllocationRequest& request : requests) {
    request.alignment = 1 + upto(mix.max_alignment - 1);
    request.pieces.resize(1 + upto(mix.max_pieces - 1));
    for (Piece& piece : request.pieces) {
      const std::int64_t begin = upto(mix.times);
      piece = {{begin, begin + 1 + upto(3)}, 1 + upto(mix.max_size - 1), upto(mix.max_offset)};
    }
  }
  return requests;
}

TEST_CASE("requests without bytes or time take no room") {
  CHECK(checked({}).arena == 0);
  const Allocation result = checked({buffer(0, 4, 0), buffer(2, 2, 8), {}, buffer(0, 4, 3)});
  CHECK(result.arena == 3);
  CHECK(result.proven_least());
}

TEST_CASE("a chain needs only its largest step, with no search") {
  std::mt19937 random(1);
  Requests requests;
  for (int step = 0; step < 300; ++step) {
    requests.push_back(buffer(step, step + 2, 1 + random() % 1000));
    for (int i = 0; i < 3; ++i) requests.push_back(buffer(step, step + 1, 1 + random() % 100));
  }
  const Allocation result = checked(requests, {.effort = 0});
  CHECK(result.arena == result.peak);
}

TEST_CASE("bytes that pieces of one request share count once") {
  const AllocationRequest sliced{{{{0, 2}, 100}, {{1, 5}, 30, 70}, {{1, 3}, 20, 60}}};
  const Allocation result = checked({sliced, buffer(3, 5, 70)});
  CHECK(result.peak == 100);
  CHECK(result.arena == 100);
}

TEST_CASE("decided addresses are kept") {
  Requests requests{buffer(0, 2, 4), buffer(1, 3, 3), buffer(0, 3, 2), buffer(2, 3, 4)};
  requests[2].address = 3;
  const Allocation result = checked(requests);
  CHECK(result.addresses == std::vector<Bytes>{5, 0, 3, 5});
  CHECK(result.proven_least());
  requests[0].address = 0;
  CHECK_THROWS_WITH_AS(allocate(requests), "allocation request 2: the address 3 is taken", InputError);
}

TEST_CASE("bad requests are refused") {
  CHECK_THROWS_AS(allocate(Requests{buffer(0, 1, -1)}), InputError);
  CHECK_THROWS_AS(allocate(Requests{buffer(0, 1, 1, 0)}), InputError);
  CHECK_THROWS_AS(allocate(Requests{buffer(0, 1, INT64_MAX), buffer(0, 1, INT64_MAX)}), InputError);
}

TEST_CASE("the search finds the least arena and proves it, as brute force does") {
  int above_peak = 0;
  int above_greedy = 0;
  for (const Mix& mix : {Mix{7, 7, 4}, Mix{6, 5, 4, 3}, Mix{5, 6, 4, 1, 3}, Mix{5, 6, 4, 2, 3, 3}}) {
    for (unsigned seed = 0; seed < 500; ++seed) {
      CAPTURE(seed);
      const Requests requests = random_requests(seed, mix);
      const Allocation least = checked(requests, {.effort = 10'000'000});
      CHECK(least.proven_least());
      if (least.arena > least.peak) CHECK_FALSE(fits(requests, least.arena - 1));
      CHECK(checked(requests, {.capacity = least.arena, .effort = 10'000'000}).arena == least.arena);
      above_peak += least.arena > least.peak;
      above_greedy += checked(requests, {.effort = 0}).arena > least.arena;
    }
  }
  CHECK(above_peak > 100);
  CHECK(above_greedy > 100);
}

TEST_CASE("a long problem with many faults reaches its peak with the usual effort") {
  // Copies of a problem that the greedy passes miss, each joined to the next by a buffer of one byte.
  Requests hard;
  for (unsigned seed = 0; allocate(hard, {.effort = 0}).arena <= allocate(hard).peak + 1; ++seed) {
    hard = random_requests(seed, {12, 7, 8});
  }
  Requests requests;
  for (int start = 0; start < 40'000; start += 12) {
    requests.push_back(buffer(start, start + 13, 1));
    for (const AllocationRequest& request : hard) {
      const Piece& piece = request.pieces[0];
      requests.push_back(
          buffer(start + 1 + piece.lifetime.begin, start + 1 + piece.lifetime.end, piece.size));
    }
  }
  const Allocation result = allocate(requests);
  CHECK(result.arena == result.peak);
  CHECK(allocate(requests, {.effort = 0}).arena > result.peak);
}

TEST_CASE("MiniMalloc's hard problems fit their capacity") {
  for (const char name : std::string_view("ABCDEFGHIJK")) {
    const auto path = testing::shared_file("corpus/allocation/" + std::string{name} + ".1048576.csv");
    if (!path) return;
    CAPTURE(name);
    const Requests requests = parse_buffer_table(read_text_file(*path), path->string()).requests;
    CHECK(checked(requests, {.capacity = 1 << 20, .effort = 1'000'000}).arena <= 1 << 20);
  }
}

TEST_CASE("a search that is cut short gives valid addresses, the same each time") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Requests requests = random_requests(seed, {100, 70, 99, 8, 3, 50});
    CHECK(checked(requests, {.effort = 999}).addresses == allocate(requests, {.effort = 999}).addresses);
  }
}

TEST_CASE("a stop request or a time limit leaves the greedy result") {
  const Requests requests = random_requests(1, {100, 70, 99, 8, 3, 50});
  const Allocation greedy = checked(requests, {.effort = 0});
  std::stop_source source;
  source.request_stop();
  CHECK(checked(requests, {.effort = INT64_MAX, .stop = source.get_token()}).addresses == greedy.addresses);
  CHECK(checked(requests, {.effort = INT64_MAX, .time_limit = std::chrono::seconds(-1)}).arena ==
        greedy.arena);
  CHECK_FALSE(greedy.proven_least());
}

}  // namespace
}  // namespace sluice
