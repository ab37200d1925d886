#include <random>

#include "engine/partition/packing.h"

namespace sluice::partitioner {
namespace {

// The effort is counted in moves, not seconds, so the result is the same on any machine.
constexpr int stages = 1000;
constexpr std::int64_t usual_moves_per_stage = 1200;
constexpr double first_temperature = 0.3;
constexpr double cooling = 0.9897;  ///< To 1e-5 over the stages.
constexpr double price_step = 1.1;
constexpr int longest_exchange = 32;

/// The one kind of change is an exchange between two devices: an item moves, then another from whichever
/// device is now too full or too busy, and so on. That swaps one large item for many small ones, which is
/// what nearly full devices need. Overflow is allowed, at a price that rises for as long as there is any.
class Annealer {
 public:
  Annealer(std::span<const Item> items, std::span<const Bytes> capacities, Packing start, std::int64_t enough)
      : items_(items),
        devices_(capacities.size()),
        current_(start.devices),
        best_(std::move(start)),
        enough_(enough) {
    double bytes = 1;
    for (int id = 0; id < items.size(); ++id) {
      Device& device = devices_[current_[id]];
      device.items.push_back(id);
      device.load.bytes += items[id].bytes;
      device.load.cost += items[id].cost;
      bytes += static_cast<double>(items[id].bytes);
    }
    for (int id = 0; id < devices_.size(); ++id) devices_[id].load.bytes -= capacities[id];
    overflow_ = best_.overflow;
    byte_unit_ = static_cast<double>(devices_.size()) / bytes;
    cost_unit_ = 1 / static_cast<double>(std::max<std::int64_t>(enough, 1));
    count_too_busy();
  }

  Packing run() && {
    const std::int64_t count = std::ssize(items_);
    const auto moves_per_stage = std::clamp(usual_moves_per_stage, count / 4, count * count);
    double temperature = first_temperature;
    for (int stage = 0; stage < stages && !(best_.overflow == 0 && best_.max_cost <= enough_); ++stage) {
      const int worst = worst_device();
      bool fitted = false;
      for (std::int64_t moves = 0; moves < moves_per_stage;) {
        const int from = below(4) == 0 ? worst : below(devices_.size());
        const int to = (from + 1 + below(devices_.size() - 1)) % static_cast<int>(devices_.size());
        moves += 1 + exchange(from, to, temperature * below(1024) / 1024);
        fitted |= overflow_ == 0;
      }
      price_ = std::clamp(fitted ? price_ / price_step : price_ * price_step, 1.0, 1e12);
      temperature *= cooling;
    }
    return std::move(best_);
  }

 private:
  struct Device {
    std::vector<int> items;
    Item load;  ///< Its bytes are those beyond the capacity, and negative while there is room.
  };

  static Bytes overflow(const Item& load) { return std::max<Bytes>(load.bytes, 0); }

  int below(std::size_t limit) { return static_cast<int>(((random_() >> 32) * limit) >> 32); }

  /// A high power of the cost stands for the maximum, but also rewards steps towards lowering it.
  double energy(const Item& load) const {
    const double cost = static_cast<double>(load.cost) * cost_unit_;
    return (cost * cost) * (cost * cost) + price_ * byte_unit_ * static_cast<double>(overflow(load));
  }

  static bool worse(const Item& a, const Item& b) {
    return a.bytes > 0 || b.bytes > 0 ? a.bytes > b.bytes : a.cost > b.cost;
  }

  int worst_device() const {
    const auto worst =
        std::min_element(devices_.begin(), devices_.end(),
                         [](const Device& a, const Device& b) { return worse(a.load, b.load); });
    return static_cast<int>(worst - devices_.begin());
  }

  /// Tries one exchange, and keeps its best beginning if that raises the energy by less than `tolerance`.
  /// Gives the number of moves that it tried.
  int exchange(int first, int second, double tolerance) {
    Device* pair[] = {&devices_[first], &devices_[second]};
    Item loads[] = {pair[0]->load, pair[1]->load};
    int leaving[] = {0, 0};  // They gather at the back of their device's items.
    int best_leaving[] = {0, 0};
    double least = energy(loads[0]) + energy(loads[1]) + tolerance;
    int moves = 0;
    for (int side = 0, turns = 0; moves < longest_exchange && turns < 2;) {
      std::vector<int>& items = pair[side]->items;
      const std::size_t staying = items.size() - leaving[side];
      if (staying == 0) break;
      std::swap(items[below(staying)], items[staying - 1]);
      const Item& item = items_[items[staying - 1]];
      loads[side] = {loads[side].bytes - item.bytes, loads[side].cost - item.cost};
      loads[1 - side] = {loads[1 - side].bytes + item.bytes, loads[1 - side].cost + item.cost};
      ++leaving[side];
      ++moves;
      if (const double reached = energy(loads[0]) + energy(loads[1]); reached < least) {
        least = reached;
        std::copy_n(leaving, 2, best_leaving);
      }
      const int next = worse(loads[1], loads[0]);
      turns += next != side;
      side = next;
    }
    if (best_leaving[0] > 0) {
      for (int side : {0, 1}) {
        std::vector<int>& items = pair[side]->items;
        moving_[side].assign(items.end() - best_leaving[side], items.end());
        items.resize(items.size() - best_leaving[side]);
      }
      for (const int id : moving_[0]) move(id, second);
      for (const int id : moving_[1]) move(id, first);
      keep_if_best();
    }
    return moves;
  }

  void move(int id, int to) {
    change_load(devices_[current_[id]].load, -items_[id].bytes, -items_[id].cost);
    change_load(devices_[to].load, items_[id].bytes, items_[id].cost);
    devices_[to].items.push_back(id);
    current_[id] = to;
    if (moved_.size() < items_.size()) moved_.push_back(id);
  }

  void change_load(Item& load, Bytes bytes, std::int64_t cost) {
    overflow_ -= overflow(load);
    too_busy_ -= load.cost >= best_.max_cost;
    load = {load.bytes + bytes, load.cost + cost};
    overflow_ += overflow(load);
    too_busy_ += load.cost >= best_.max_cost;
  }

  void keep_if_best() {
    if (overflow_ > best_.overflow || (overflow_ == best_.overflow && too_busy_ > 0)) return;
    if (moved_.size() == items_.size()) best_.devices = current_;
    for (const int id : moved_) best_.devices[id] = current_[id];
    moved_.clear();
    best_.overflow = overflow_;
    best_.max_cost = 0;
    for (const Device& device : devices_) best_.max_cost = std::max(best_.max_cost, device.load.cost);
    count_too_busy();
  }

  void count_too_busy() {
    too_busy_ = std::count_if(devices_.begin(), devices_.end(),
                              [&](const Device& device) { return device.load.cost >= best_.max_cost; });
  }

  std::span<const Item> items_;
  std::vector<Device> devices_;
  std::vector<int> current_;
  std::vector<int> moved_;  ///< Since the best was kept. It is incomplete once it is as long as the items.
  std::vector<int> moving_[2];
  Packing best_;
  std::int64_t enough_;
  Bytes overflow_ = 0;
  std::int64_t too_busy_ = 0;  ///< The devices that do not beat the best `max_cost`.
  double byte_unit_ = 1;
  double cost_unit_ = 1;
  double price_ = 10;
  std::mt19937_64 random_;
};

}  // namespace

Packing anneal(std::span<const Item> items, std::span<const Bytes> capacities, Packing start,
               std::int64_t enough) {
  return Annealer(items, capacities, std::move(start), enough).run();
}

}  // namespace sluice::partitioner
