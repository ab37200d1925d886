#include <cstring>

#include "sluice/error.h"
#include "sluice/run.h"
#include "sluice/steps.h"
#include "tools/run/kernel.h"
#include "tools/run/kernels/copy.h"
#include "tools/run/kernels/lookup.h"
#include "tools/run/tuned.h"

namespace sluice {
namespace {

constexpr Bytes max_arena = Bytes{16} << 30;

/// A pattern that shows in the results if a step reads what nothing has written.
constexpr std::uint8_t unwritten = 0x5b;

/// `what` is the array in a message.
void check_array(const Tensor& tensor, const Array& array, const std::string& what) {
  const Shape shape = source_shape(tensor);
  if (array.type != tensor.type || array.shape != shape) {
    throw InputError(what, " must be ", to_string(tensor.type), " ", to_string(shape), ", not ",
                     to_string(array.type), " ", to_string(array.shape));
  }
  if (std::ssize(array.bytes) != plain_bytes(tensor)) {
    throw InputError(what, " has ", array.bytes.size(), " bytes, not ", plain_bytes(tensor));
  }
}

/// The kernel would read the nearer end of the table, since firmware has no one to tell.
void check_indices(const Part& part, const sl_view& indices, const Box& read, std::int64_t extent) {
  const sl_box box = kernels::box_of(read, static_cast<int>(read.size()));
  std::int32_t at[SL_MAX_RANK];
  for (int more = sl_start(&box, at); more != 0; more = sl_next(&box, at, 1)) {
    const std::int64_t index = sl_index_at(&indices, at);
    if (index >= -extent && index < extent) continue;
    throw InputError("part '", part.name, "' is given the index ", index, ", but its table has ", extent,
                     " entries");
  }
}

/// A view, with the layout that it points to.
struct Placed {
  sl_layout layout;
  sl_view view;

  const sl_view* get() {
    view.layout = &layout;
    return &view;
  }
};

Placed dense(const Tensor& tensor, const void* data) {
  return {kernels::layout_of(tensor, tensor.shape), {static_cast<std::uint8_t*>(const_cast<void*>(data))}};
}

Placed contents_of(const Tensor& tensor) {
  if (std::ssize(tensor.contents.bytes) != plain_bytes(tensor)) {
    throw InputError("the model lacks the values of '", tensor.name, "'");
  }
  return dense(tensor, tensor.contents.bytes.data());
}

void copy_whole(Placed from, Placed to) {
  sl_box box;
  sl_whole(&box, &from.layout);
  sl_copy(&box, from.get(), to.get());
}

}  // namespace

void check_inputs(const Graph& graph, std::span<const Array> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    throw InputError("the model takes ", graph.inputs.size(), graph.inputs.size() == 1 ? " input" : " inputs",
                     ", not ", inputs.size());
  }
  for (int i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.inputs[i]];
    check_array(tensor, inputs[i], "input " + std::to_string(i) + " ('" + tensor.name + "')");
  }
}

class Executor::Machine {
 public:
  explicit Machine(Schedule schedule)
      : schedule_(std::move(schedule)),
        graph_(*schedule_.graph),
        kernels_(
            kernels::prepare(graph_, kernels::Families::all, "the model has operators that cannot be run")),
        arenas_(schedule_.arenas.size()),
        homes_(graph_.tensors.size()),
        callers_(graph_.tensors.size()) {
    for (PartId id = 0; id < graph_.parts.size(); ++id) {
      tuned_.push_back(kernels::TunedKernel::find(graph_, graph_.parts[id], kernels_[id], *schedule_.target));
    }
    for (const Buffer& buffer : schedule_.buffers) {
      if (buffer.tensor >= 0 && graph_.tensors[buffer.tensor].role == Role::constant) continue;
      if (buffer.kind == BufferKind::whole) homes_[buffer.tensor] = &buffer;
      if (buffer.region == external_region) {
        allocate(callers_[buffer.tensor], plain_bytes(graph_.tensors[buffer.tensor]));
      } else {
        allocate(arenas_.at(buffer.region), schedule_.arenas[buffer.region]);
      }
    }
    for (TensorId id = 0; id < graph_.tensors.size(); ++id) {
      if (graph_.tensors[id].role == Role::state && homes_[id] != nullptr) reset(id);
    }
  }

  std::vector<Array> run(std::span<const Array> inputs) {
    check_inputs(graph_, inputs);
    for (int i = 0; i < inputs.size(); ++i) {
      const TensorId id = graph_.inputs[i];
      if (homes_[id] == nullptr) continue;
      const Tensor& tensor = graph_.tensors[id];
      copy_whole(dense(tensor, from_source_order(tensor, inputs[i].bytes).data()), home(id));
    }
    for (const Step& step : steps(schedule_)) {
      if (step.kind == Step::Kind::copy) {
        copy(step.inputs[0], step.outputs[0]);
      } else {
        compute(step);
      }
    }
    std::vector<Array> outputs;
    for (const TensorId id : graph_.outputs) outputs.push_back(read(id));
    return outputs;
  }

  Array read(TensorId id) {
    if (id < 0 || id >= graph_.tensors.size()) throw InputError("there is no tensor ", id);
    const Tensor& tensor = graph_.tensors[id];
    if (!tensor.kept && tensor.role != Role::state && std::ranges::count(graph_.outputs, id) == 0) {
      throw InputError("tensor '", tensor.name, "' is not kept, so its bytes may have been reused");
    }
    const Placed source = home(id);
    std::vector<std::byte> bytes(plain_bytes(tensor));
    copy_whole(source, dense(tensor, bytes.data()));
    return {tensor.type, source_shape(tensor), to_source_order(tensor, bytes)};
  }

  void write(TensorId id, const Array& value) {
    if (id < 0 || id >= graph_.tensors.size() || graph_.tensors[id].role != Role::state) {
      throw InputError("tensor ", id, " is not a state");
    }
    const Tensor& tensor = graph_.tensors[id];
    check_array(tensor, value, "state '" + tensor.name + "'");
    copy_whole(dense(tensor, from_source_order(tensor, value.bytes).data()), home(id));
  }

 private:
  using Memory = std::vector<std::uint8_t>;

  static void allocate(Memory& memory, Bytes bytes) {
    if (bytes > max_arena) throw InputError("the run needs ", bytes, " bytes, and the limit is ", max_arena);
    memory.resize(bytes, unwritten);
  }

  /// Gives a state its contents, or else the real number zero in every element.
  void reset(TensorId id) {
    const Tensor& tensor = graph_.tensors[id];
    const Placed state = home(id);
    if (!tensor.contents.bytes.empty()) return copy_whole(contents_of(tensor), state);
    Memory zeros(plain_bytes(tensor));
    for (std::size_t i = 0; i < zeros.size() && state.layout.zero_point != 0; i += state.layout.bytes) {
      std::memcpy(&zeros[i], &state.layout.zero_point, state.layout.bytes);
    }
    copy_whole(dense(tensor, zeros.data()), state);
  }

  std::uint8_t* in_arena(RegionId region, Bytes address, Bytes bytes, const Tensor& tensor) {
    Memory& arena = arenas_.at(region);
    if (address < 0 || address + bytes > std::ssize(arena)) {
      throw ScheduleError("a buffer of '", tensor.name, "' takes ", bytes, " bytes at ", address,
                          ", outside its arena of ", arena.size());
    }
    return arena.data() + address;
  }

  /// Constants are read where the model has them, since a copy's buffer may be compressed.
  Placed place(TensorId id, RegionId region, Bytes address, const Shape& shape) {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.role == Role::constant) return contents_of(tensor);
    if (region == external_region) return dense(tensor, callers_[id].data());
    if (volume(tensor.shape) > kernels::max_elements) {
      throw InputError("tensor '", tensor.name, "' has more than ", kernels::max_elements, " elements");
    }
    return {kernels::layout_of(tensor, shape),
            {in_arena(region, address, volume(shape) * element_bytes(tensor.type), tensor)}};
  }

  Placed home(TensorId id) {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.role == Role::constant) return place(id, 0, 0, tensor.shape);
    const Buffer* buffer = homes_[id];
    if (buffer == nullptr) throw ScheduleError("no buffer holds '", tensor.name, "' whole");
    return place(id, buffer->region, buffer->address, buffer->shape);
  }

  static Placed with_origin(Placed placed, const Operand& operand) {
    for (int axis = 0; axis < operand.box.size(); ++axis) {
      placed.view.origin[axis] = static_cast<std::int32_t>(operand.box[axis].begin - operand.start[axis]);
    }
    return placed;
  }

  Placed place(const Operand& operand) {
    const Placed placed = place(operand.tensor, operand.region, operand.address, operand.shape);
    return graph_.tensors[operand.tensor].role == Role::constant ? placed : with_origin(placed, operand);
  }

  void copy(const Operand& from, const Operand& to) {
    if (graph_.tensors[from.tensor].role == Role::constant) return;
    const sl_box box = kernels::box_of(from.box, static_cast<int>(from.box.size()));
    sl_copy(&box, place(from).get(), place(to).get());
  }

  void compute(const Step& step) {
    const Part& part = graph_.parts[step.part];
    const kernels::Kernel& kernel = kernels_[step.part];
    const Tensor& output = graph_.tensors[part.outputs[0]];
    if (part.outputs.size() == 1 && volume(output.shape) == 0) return;
    placed_.clear();
    for (int i = 0; i < kernel.inputs; ++i) placed_.push_back(place(step.inputs[i]));
    for (const Operand& operand : step.outputs) placed_.push_back(place(operand));
    views_.clear();
    for (Placed& placed : placed_) views_.push_back(*placed.get());

    if (const auto* lookup = std::get_if<sl_lookup_params>(&kernel.params)) {
      check_indices(part, views_[1], step.inputs[1].box, views_[0].layout->size[lookup->axis]);
    }

    sl_step call{.box = kernels::box_of(step.box, static_cast<int>(output.shape.size())),
                 .inputs = views_.data(),
                 .outputs = views_.data() + kernel.inputs,
                 .first = 1,
                 .last = 1};
    sl_whole(&call.share, views_[0].layout);
    Placed sums{};
    if (const auto& operand = step.accumulator) {
      const Range& terms = step.box.back();
      const Bytes bytes = volume(operand->shape) * part.reduction->accumulator_bytes;
      sums = with_origin({kernels::sums_layout(graph_, part, operand->shape),
                          {in_arena(operand->region, operand->address, bytes, output)}},
                         *operand);
      call.sums = sums.get();
      call.first = terms.begin == 0;
      call.last = terms.end == part.reduction->extent;
      sl_cut(&call.share, kernel.streamed_axis.value(), static_cast<std::int32_t>(terms.begin),
             static_cast<std::int32_t>(terms.end));
    }
    auto& tuned = tuned_[step.part];
    if (!tuned || !tuned->run(call, step.block)) kernel(call);
  }

  Schedule schedule_;
  const Graph& graph_;
  std::vector<kernels::Kernel> kernels_;
  std::vector<std::optional<kernels::TunedKernel>> tuned_;
  std::vector<Memory> arenas_;        ///< Per region; empty where only constants live.
  std::vector<const Buffer*> homes_;  ///< Per tensor.
  std::vector<Memory> callers_;       ///< Per tensor: what stands in for the caller's, if it is external.
  std::vector<Placed> placed_;
  std::vector<sl_view> views_;
};

Executor::Executor(Schedule schedule) : machine_(std::make_unique<Machine>(std::move(schedule))) {}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

std::vector<Array> Executor::run(std::span<const Array> inputs) { return machine_->run(inputs); }

void Executor::write(TensorId state, const Array& value) { machine_->write(state, value); }

Array Executor::read(TensorId tensor) const { return machine_->read(tensor); }

}  // namespace sluice
