#include "engine/allocation/problem.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "sluice/error.h"

namespace sluice::allocation {
namespace {

constexpr Bytes max_total = Bytes{1} << 60;

bool takes_bytes(const Piece& piece) { return piece.size > 0 && !piece.lifetime.empty(); }

void check(std::span<const AllocationRequest> requests) {
  Bytes room = max_total;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto take = [&](const char* what, Bytes bytes, Bytes least) {
      if (bytes < least) throw InputError("allocation request ", index, ": ", what, " is ", bytes);
      if (bytes > room) throw InputError("allocation request ", index, ": the total exceeds 2^60 bytes");
      room -= bytes;
    };
    take("the alignment", requests[index].alignment, 1);
    if (const std::optional<Bytes>& address = requests[index].address) {
      take("the address", *address, 0);
      if (*address % requests[index].alignment != 0) {
        throw InputError("allocation request ", index, ": the address ", *address, " is not aligned");
      }
    }
    for (const Piece& piece : requests[index].pieces) {
      take("a size", piece.size, 0);
      take("an offset", piece.offset, 0);
    }
  }
}

/// Appends pieces that cover the same bytes at the same times as `pieces`, but do not overlap.
void append_union(std::vector<Piece> pieces, std::vector<Piece>& result) {
  std::erase_if(pieces, std::not_fn(takes_bytes));
  std::vector<std::int64_t> times;
  for (const Piece& piece : pieces) times.insert(times.end(), {piece.lifetime.begin, piece.lifetime.end});
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  std::ranges::sort(pieces, std::greater{}, [](const Piece& piece) { return piece.lifetime.begin; });

  std::vector<Piece> alive;       // By offset.
  std::vector<std::size_t> open;  // The results that reach the present time, by offset.
  std::vector<std::size_t> before;
  for (std::size_t t = 0; t + 1 < times.size(); ++t) {
    const Range now{times[t], times[t + 1]};
    std::erase_if(alive, [&](const Piece& piece) { return piece.lifetime.end == now.begin; });
    for (; !pieces.empty() && pieces.back().lifetime.begin == now.begin; pieces.pop_back()) {
      alive.insert(std::ranges::upper_bound(alive, pieces.back().offset, {}, &Piece::offset), pieces.back());
    }
    before.swap(open);
    open.clear();
    auto earlier = before.begin();
    for (auto piece = alive.begin(); piece != alive.end();) {
      const Bytes low = piece->offset;
      Bytes high = low;
      for (; piece != alive.end() && piece->offset <= high; ++piece) {
        high = std::max(high, piece->offset + piece->size);
      }
      while (earlier != before.end() && result[*earlier].offset < low) ++earlier;
      if (earlier != before.end() && result[*earlier].offset == low && result[*earlier].size == high - low) {
        result[*earlier].lifetime.end = now.end;
        open.push_back(*earlier);
      } else {
        open.push_back(result.size());
        result.push_back({now, high - low, low});
      }
    }
  }
}

/// Turns times into sections. A new one opens only where a piece starts after another has ended.
std::vector<Bar> to_bars(std::span<const Piece> pieces) {
  struct Event {
    std::int64_t time;
    int piece;
  };
  std::vector<Event> starts(pieces.size());
  std::vector<Event> ends(pieces.size());
  std::vector<Bar> bars(pieces.size());
  for (int i = 0; i < pieces.size(); ++i) {
    starts[i] = {pieces[i].lifetime.begin, i};
    ends[i] = {pieces[i].lifetime.end, i};
    bars[i] = {.offset = pieces[i].offset, .size = pieces[i].size};
  }
  std::ranges::sort(starts, {}, &Event::time);
  std::ranges::sort(ends, {}, &Event::time);
  int section = -1;
  auto start = starts.begin();
  for (const Event& end : ends) {
    if (start != starts.end() && start->time < end.time) ++section;
    for (; start != starts.end() && start->time < end.time; ++start) bars[start->piece].begin = section;
    bars[end.piece].end = section + 1;
  }
  return bars;
}

}  // namespace

Problem::Problem(std::span<const AllocationRequest> requests) {
  check(requests);
  std::vector<Piece> pieces;
  pieces.reserve(requests.size());
  items.reserve(requests.size());
  for (int index = 0; index < requests.size(); ++index) {
    const AllocationRequest& request = requests[index];
    const int first = static_cast<int>(pieces.size());
    if (request.pieces.size() != 1) {
      append_union(request.pieces, pieces);
    } else if (takes_bytes(request.pieces[0])) {
      pieces.push_back(request.pieces[0]);
    }
    const int count = static_cast<int>(pieces.size()) - first;
    if (count > 0) {
      items.push_back({.request = index,
                       .first_bar = first,
                       .bar_count = count,
                       .alignment = request.alignment,
                       .pin = request.address});
    }
  }
  bars = to_bars(pieces);

  int section_count = 0;
  for (Item& item : items) {
    item.begin = bars[item.first_bar].begin;
    for (const Bar& bar : bars_of(item)) {
      item.end = std::max(item.end, bar.end);
      item.height = std::max(item.height, bar.offset + bar.size);
    }
    section_count = std::max(section_count, item.end);
  }
  load.resize(section_count + 1);
  for (const Bar& bar : bars) {
    load[bar.begin] += bar.size;
    load[bar.end] -= bar.size;
  }
  std::partial_sum(load.begin(), load.end(), load.begin());
  peak = std::ranges::max(load);
  load.pop_back();
}

}  // namespace sluice::allocation
