#include "engine/partition/packing.h"

#include <functional>
#include <limits>
#include <numeric>

namespace sluice::partitioner {
namespace {

/// Beyond these, the exhaustive search is not started, or gives up.
constexpr int max_exhaustive_items = 40;
constexpr std::int64_t max_exhaustive_steps = 1'000'000;

std::vector<int> largest_first(std::span<const Item> items, const std::function<double(const Item&)>& size) {
  std::vector<int> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return size(items[a]) > size(items[b]); });
  return order;
}

/// Each item, largest first, goes where it leaves the least room, or else where it overflows least.
Packing best_fit(std::span<const Item> items, std::span<const Bytes> capacities) {
  std::vector<Bytes> room(capacities.begin(), capacities.end());
  std::vector<int> devices(items.size());
  for (const int id : largest_first(items, [](const Item& item) { return item.bytes; })) {
    const Bytes bytes = items[id].bytes;
    const auto misfit = [&](Bytes left) { return std::pair(left < bytes, std::abs(left - bytes)); };
    const auto best =
        std::min_element(room.begin(), room.end(), [&](Bytes a, Bytes b) { return misfit(a) < misfit(b); });
    *best -= bytes;
    devices[id] = static_cast<int>(best - room.begin());
  }
  return measure(items, capacities, std::move(devices));
}

/// Branch and bound over the packings that fit.
class Exhaustive {
 public:
  Exhaustive(std::span<const Item> items, std::span<const Bytes> capacities, Packing best,
             std::int64_t enough)
      : items_(items),
        room_(capacities.begin(), capacities.end()),
        costs_(capacities.size()),
        devices_(items.size()),
        best_(std::move(best)),
        enough_(enough) {
    const auto roomiest = static_cast<double>(*std::max_element(room_.begin(), room_.end()) + 1);
    order_ = largest_first(items, [&](const Item& item) {
      return static_cast<double>(item.bytes) / roomiest +
             static_cast<double>(item.cost) / static_cast<double>(enough + 1);
    });
  }

  Packing run() && {
    place(0, 0);
    best_.proven = steps_ <= max_exhaustive_steps;
    return std::move(best_);
  }

 private:
  bool could_win(std::int64_t max_cost) const {
    return best_.overflow > 0 || (max_cost < best_.max_cost && best_.max_cost > enough_);
  }

  bool has_earlier_twin(int device) {
    steps_ += device / 4;
    for (int other = 0; other < device; ++other) {
      if (room_[other] == room_[device] && costs_[other] == costs_[device]) return true;
    }
    return false;
  }

  void place(int placed, std::int64_t max_cost) {
    if (placed == order_.size()) {
      best_ = {devices_, 0, max_cost};
      return;
    }
    const Item& item = items_[order_[placed]];
    for (int device = 0; device < room_.size() && ++steps_ <= max_exhaustive_steps; ++device) {
      const std::int64_t reached = std::max(max_cost, costs_[device] + item.cost);
      if (item.bytes > room_[device] || !could_win(reached) || has_earlier_twin(device)) continue;
      devices_[order_[placed]] = device;
      room_[device] -= item.bytes;
      costs_[device] += item.cost;
      place(placed + 1, reached);
      room_[device] += item.bytes;
      costs_[device] -= item.cost;
    }
  }

  std::span<const Item> items_;
  std::vector<int> order_;
  std::vector<Bytes> room_;
  std::vector<std::int64_t> costs_;
  std::vector<int> devices_;
  Packing best_;
  std::int64_t enough_;
  std::int64_t steps_ = 0;
};

/// Whether sizes alone show that nothing fits.
bool hopeless(std::span<const Item> items, std::span<const Bytes> capacities) {
  const Bytes roomiest = *std::max_element(capacities.begin(), capacities.end());
  Bytes excess = 0;
  for (const Item& item : items) {
    if (item.bytes > roomiest) return true;
    excess += item.bytes;
  }
  for (const Bytes capacity : capacities) excess -= std::min(capacity, excess);
  return excess > 0;
}

}  // namespace

Packing measure(std::span<const Item> items, std::span<const Bytes> capacities, std::vector<int> devices) {
  std::vector<Item> loads(capacities.size());
  for (int id = 0; id < items.size(); ++id) {
    loads[devices[id]].bytes += items[id].bytes;
    loads[devices[id]].cost += items[id].cost;
  }
  Packing packing{std::move(devices)};
  for (int device = 0; device < loads.size(); ++device) {
    packing.overflow += std::max<Bytes>(loads[device].bytes - capacities[device], 0);
    packing.max_cost = std::max(packing.max_cost, loads[device].cost);
  }
  return packing;
}

Leftover leftover(std::span<const Item> items, std::span<const Bytes> capacities, const Packing& packing) {
  const std::vector<int> order = largest_first(items, [](const Item& item) { return item.bytes; });
  std::vector<Bytes> room(capacities.begin(), capacities.end());
  if (const auto most = std::max_element(room.begin(), room.end()); items[order[0]].bytes > *most) {
    return {order[0], static_cast<int>(most - room.begin()), items[order[0]].bytes - *most};
  }
  for (int id = 0; id < items.size(); ++id) room[packing.devices[id]] -= items[id].bytes;
  const auto device = static_cast<int>(std::min_element(room.begin(), room.end()) - room.begin());
  return {*std::find_if(order.begin(), order.end(), [&](int id) { return packing.devices[id] == device; }),
          device, -room[device]};
}

std::int64_t least_max_cost(std::span<const Item> items, int devices) {
  std::vector<std::int64_t> sums(items.size() + 1);
  std::transform(items.begin(), items.end(), sums.begin() + 1, [](const Item& item) { return item.cost; });
  std::sort(sums.begin() + 1, sums.end(), std::greater());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  std::int64_t bound = ceil_div(sums.back(), devices);
  // Of the k * devices + 1 costliest items, some device has k + 1.
  for (std::size_t k = 0; k * devices < items.size(); ++k) {
    bound = std::max(bound, sums[k * devices + 1] - sums[k * devices - k]);
  }
  return bound;
}

Packing pack(std::span<const Item> items, std::span<const Bytes> capacities, std::vector<Packing> starts) {
  starts.push_back(best_fit(items, capacities));
  Packing best = *std::min_element(starts.begin(), starts.end(), std::mem_fn(&Packing::better_than));
  const std::int64_t enough = least_max_cost(items, static_cast<int>(capacities.size()));
  const auto settled = [&] {
    best.proven |= capacities.size() == 1 || (best.overflow == 0 && best.max_cost == enough);
    return best.proven;
  };
  if (settled()) return best;
  const auto exhaust = [&] {
    if (items.size() <= max_exhaustive_items) best = Exhaustive(items, capacities, best, enough).run();
  };
  const bool nothing_fits = hopeless(items, capacities);
  if (!nothing_fits) exhaust();
  if (settled() && best.overflow == 0) return best;
  // Where nothing fits, this finds how close it comes.
  const bool proven = nothing_fits || best.proven;
  best = anneal(items, capacities, std::move(best), enough);
  best.proven = proven;
  if (!settled() && best.overflow == 0) exhaust();
  return best;
}

}  // namespace sluice::partitioner
