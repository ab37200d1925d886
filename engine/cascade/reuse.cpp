#include "engine/cascade/reuse.h"

#include <numeric>

#include "engine/cascade/geometry.h"
#include "engine/cascade/part_model.h"
#include "sluice/storage.h"

namespace sluice::detail {
namespace {

/// Trails stop well before the limits of `through`, so a loop reaches all that a trail does.
constexpr std::int64_t max_reach = 1 << 20;

Bytes bytes_per_row(const Tensor& tensor, const Target& target) {
  Shape row = rounded(tensor.shape, storage_granule(tensor, target));
  row[row_axis(tensor.shape)] = 1;
  return volume(row) * element_bytes(tensor.type);
}

}  // namespace

int row_axis(const Shape& shape) {
  const auto found = std::find_if(shape.begin(), shape.end(), [](std::int64_t extent) { return extent > 1; });
  return found == shape.end() ? -1 : static_cast<int>(found - shape.begin());
}

Bytes row_bytes(const Tensor& tensor, std::int64_t rows, const Target& target) {
  return round_up(rows * bytes_per_row(tensor, target), target.alignment);
}

Trail::Trail(const Timeline& timeline, const Target& target, int last)
    : timeline_(timeline), target_(target) {
  const TensorId output = timeline.part(last).outputs[0];
  edges_.push_back({output, row_axis(timeline.graph().tensors[output].shape)});
}

const Trail::Edge* Trail::find(TensorId tensor) const {
  const auto found =
      std::find_if(edges_.rbegin(), edges_.rend(), [&](const Edge& e) { return e.tensor == tensor; });
  return found == edges_.rend() ? nullptr : &*found;
}

void Trail::prepend(int position) {
  const Part& part = timeline_.part(position);
  const Edge made = *find(part.outputs[0]);
  const std::vector<Tensor>& tensors = timeline_.graph().tensors;
  const bool moves =
      made.axis >= 0 && passes(part, made.axis) && tensors[made.tensor].shape[made.axis] <= max_reach;
  for (int i = 0; i < part.inputs.size(); ++i) {
    if (tensors[part.inputs[i]].role != Role::activation) continue;
    Edge edge{part.inputs[i], moves ? follower(part.propagators[i], made.axis) : -1};
    if (edge.axis >= 0) {
      const AxisMap& map = part.propagators[i][edge.axis];
      edge.scale = made.scale * map.scale;
      // Producers make the rows that a stride or a crop skips, too.
      edge.offset =
          made.offset * map.scale + std::min<std::int64_t>({map.first, map.last - map.scale + 1, 0});
      if (map.divisor != 1 || std::max({edge.scale, -edge.offset, map.last}) > max_reach) edge.axis = -1;
    }
    if (const Edge* known = find(edge.tensor)) {
      if (known->axis != edge.axis || known->scale != edge.scale) edge.axis = -1;
      edge.offset = std::min(edge.offset, known->offset);
    }
    edges_.push_back(edge);
  }
}

std::optional<std::int64_t> Trail::delay(TensorId input) const {
  const Edge* edge = find(input);
  const Tensor& in = timeline_.graph().tensors[input];
  const Tensor& out = timeline_.graph().tensors[edges_[0].tensor];
  if (edge == nullptr || edge->axis < 0 || edge->axis != row_axis(in.shape)) return std::nullopt;
  const std::int64_t extent = out.shape[edges_[0].axis];
  const Bytes in_row = bytes_per_row(in, target_);
  const Bytes out_row = bytes_per_row(out, target_);
  if (-edge->offset >= in.shape[edge->axis]) return std::nullopt;
  // The lead of writes over reads is linear in the rows made, so it is greatest at one end.
  const std::int64_t finished =
      std::min(extent * edge->scale + edge->offset, 2 * max_tensor_bytes / std::max<Bytes>(in_row, 1));
  const std::int64_t delay =
      std::max(ceil_div(-edge->offset * in_row, out_row), extent - floor_div(finished * in_row, out_row));
  return delay < extent ? std::optional(delay) : std::nullopt;
}

ReuseRules::ReuseRules(const Timeline& timeline, const Target& target)
    : timeline_(timeline),
      target_(target),
      views_(timeline.size()),
      cut_out_(timeline.graph().tensors.size()),
      split_(cut_out_),
      packed_(cut_out_) {
  const std::vector<Tensor>& tensors = timeline.graph().tensors;
  const auto any = [](const std::vector<TensorId>& ids, const std::vector<bool>& flags) {
    return std::any_of(ids.begin(), ids.end(), [&](TensorId id) { return flags[id]; });
  };
  for (int position = 0; position < timeline.size(); ++position) {
    const Part& part = timeline.part(position);
    views_[position] = can_view(position) && (part.inputs.size() == 1 || !any(part.inputs, cut_out_));
    if (!aliases(position)) continue;
    const bool cuts =
        views_[position] && plain_bytes(tensors[part.outputs[0]]) < plain_bytes(tensors[part.inputs[0]]);
    for (const TensorId id : part.outputs) {
      cut_out_[id] = cuts || part.outputs.size() > 1 || any(part.inputs, cut_out_);
      split_[id] = part.outputs.size() > 1 || any(part.inputs, split_);
    }
  }
  for (int position = timeline.size() - 1; position >= 0; --position) {
    const Part& part = timeline.part(position);
    if (!aliases(position)) continue;
    if ((views_[position] && part.inputs.size() > 1) || any(part.outputs, packed_)) {
      for (const TensorId id : part.inputs) packed_[id] = true;
    }
  }
}

Sharing ReuseRules::sharing_at(int position) const {
  return sharing(timeline_.graph(), timeline_.part(position), target_);
}

bool ReuseRules::aliases(int position) const {
  return views_[position] || (target_.capabilities.in_place && sharing_at(position) == Sharing::in_place);
}

bool ReuseRules::dies(TensorId tensor, int position) const {
  return timeline_.graph().tensors[tensor].role == Role::activation && timeline_.death(tensor) <= position;
}

bool ReuseRules::can_view(int position) const {
  const Part& part = timeline_.part(position);
  if (!target_.capabilities.views || sharing_at(position) != Sharing::view) return false;
  if (part.inputs.empty() || part.outputs.empty() || (part.inputs.size() > 1 && part.outputs.size() > 1))
    return false;
  // Where the tensors end if they are laid end to end, each aligned and in plain row-major order.
  const auto end_of = [&](const std::vector<TensorId>& ids, Bytes offset) -> std::optional<Bytes> {
    for (const TensorId id : ids) {
      const Tensor& tensor = timeline_.graph().tensors[id];
      const Shape granule = storage_granule(tensor, target_);
      if (tensor.role != Role::activation || offset % target_.alignment != 0 || volume(granule) != 1)
        return {};
      offset += plain_bytes(tensor);
    }
    return offset;
  };
  const auto read = end_of(part.inputs, 0);
  const auto written = end_of(part.outputs, part.view_offset);
  if (!read || !written || *written > *read) return false;
  if (part.inputs.size() > 1 && (part.view_offset != 0 || *written != *read)) return false;
  std::vector<TensorId> inputs = part.inputs;
  std::sort(inputs.begin(), inputs.end());
  return std::adjacent_find(inputs.begin(), inputs.end()) == inputs.end() &&
         std::all_of(inputs.begin(), inputs.end(), [&](TensorId id) { return dies(id, position); });
}

bool ReuseRules::in_place(int position, TensorId input) const {
  const Part& part = timeline_.part(position);
  if (!target_.capabilities.in_place || sharing_at(position) != Sharing::in_place || part.outputs.size() != 1)
    return false;
  const Tensor& in = timeline_.graph().tensors[input];
  const Tensor& out = timeline_.graph().tensors[part.outputs[0]];
  return dies(input, position) && out.role == Role::activation && in.shape == out.shape &&
         element_bytes(in.type) == element_bytes(out.type) &&
         storage_granule(in, target_) == storage_granule(out, target_);
}

bool ReuseRules::overwrite(int last, TensorId input) const {
  const TensorId output = timeline_.part(last).outputs[0];
  const std::vector<Tensor>& tensors = timeline_.graph().tensors;
  return target_.capabilities.overwrite && dies(input, last) && !split_[input] && !packed_[output] &&
         rows_outermost(tensors[input], target_) && rows_outermost(tensors[output], target_);
}

Bytes ReuseRules::view_saving(int position) const {
  const std::vector<TensorId>& outputs = timeline_.part(position).outputs;
  return std::accumulate(outputs.begin(), outputs.end(), Bytes{0}, [&](Bytes sum, TensorId id) {
    return sum + whole_bytes(timeline_.graph().tensors[id], target_);
  });
}

}  // namespace sluice::detail
