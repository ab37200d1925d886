#include "sluice/export.h"

#include <numeric>

#include "tools/export/micro_model.h"
#include "tools/export/rewrite.h"

namespace sluice {
namespace {

using Offsets = std::vector<std::int32_t>;
using Requests = std::vector<AllocationRequest>;

constexpr std::int64_t effort = 500'000;

struct Placed {
  Order order;
  Requests requests;
  Allocation allocation;
};

Placed place(const tflite::MicroModel& model, Order order) {
  Requests requests = model.requests(order);
  Allocation allocation = allocate(requests, {.effort = effort});
  return {std::move(order), std::move(requests), std::move(allocation)};
}

Offsets offsets_of(const Placed& placed, std::size_t tensors) {
  if (placed.allocation.arena > INT32_MAX)
    throw InputError("the arena is over TFLite Micro's limit of 2 GiB");
  Offsets offsets(tensors, tflite::no_offset);
  for (std::size_t id = 0; id < tensors; ++id) {
    if (!placed.requests[id].pieces.empty()) offsets[id] = static_cast<int>(placed.allocation.addresses[id]);
  }
  return offsets;
}

/// The arena that these offsets lead to. None unless they place just the tensors that need it, and keep apart
/// those that are alive together.
std::optional<Bytes> arena_with(Requests requests, std::span<const std::int32_t> offsets) try {
  for (std::size_t id = 0; id < offsets.size(); ++id) {
    if (requests[id].pieces.empty() != (offsets[id] == tflite::no_offset)) return std::nullopt;
    if (!requests[id].pieces.empty()) requests[id].address = offsets[id];
  }
  return allocate(requests, {.effort = effort}).arena;
} catch (const InputError&) {
  return std::nullopt;
}

/// Vela's tensors overlap on purpose, so its offsets are only measured.
ExportedModel as_compiled(const std::string& file, const Requests& requests,
                          std::span<const std::int32_t> offsets) {
  if (offsets.empty())
    throw InputError("Vela has compiled this model, but the offsets that it chose are missing");
  ExportedModel result{file};
  for (std::size_t id = 0; id < offsets.size(); ++id) {
    if (offsets[id] < 0 || requests[id].pieces.empty()) continue;
    result.arena = std::max(result.arena, offsets[id] + requests[id].pieces[0].size);
  }
  result.notes.emplace_back(
      "Vela has compiled this model and its commands rely on its offsets, so it is unchanged");
  return result;
}

}  // namespace

ExportedModel export_for_micro(std::string bytes) {
  const auto source = std::make_shared<const std::string>(std::move(bytes));
  tflite::File file(source);
  const tflite::MicroModel model(file);
  Order own(tflite::size_of(file.subgraph(0).operators()));
  std::iota(own.begin(), own.end(), 0);
  auto stored = tflite::stored_offsets(file.model());
  if (stored && stored->size() != model.tensor_count()) stored->clear();
  if (model.compiled()) return as_compiled(*source, model.requests(own), stored.value_or(Offsets{}));

  // Control dependencies name operators by their positions.
  const bool pinned = tflite::find_metadata(file.model(), "model_control_dependencies") != nullptr;
  const Order order = pinned ? own : model.best_order();
  const Placed plain = place(model, own);
  const Placed other = order == own ? plain : place(model, order);
  const Placed& best = other.allocation.arena < plain.allocation.arena ? other : plain;

  ExportedModel result{{}, best.allocation.arena, best.allocation.proven_least(), best.order != own};
  const auto before = stored && !stored->empty() ? arena_with(plain.requests, *stored) : std::nullopt;
  if (before && *before <= result.arena) {
    result = {*source, *before, *before == plain.allocation.lower_bound};
    result.notes.emplace_back("the offsets that the model has are as good, so it is unchanged");
  } else {
    result.bytes = tflite::rewrite(*source, best.order, offsets_of(best, model.tensor_count()));
    if (stored) result.notes.emplace_back("the offsets that the model had are replaced");
  }
  if (model.left_to_runtime() > 0) {
    result.notes.push_back("tensors that TFLite Micro must place itself, and that are not counted: " +
                           std::to_string(model.left_to_runtime()));
  }
  return result;
}

}  // namespace sluice
