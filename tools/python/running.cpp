#include <mutex>

#include "sluice/partition.h"
#include "sluice/partitioning_file.h"
#include "sluice/run_partitions.h"
#include "sluice/system_file.h"
#include "tools/python/bindings.h"

namespace sluice::python {
namespace {

/// A Partition that names its back end and its device.
struct Share {
  std::string backend;
  std::string device;
  bool replicated = false;
  PartSet parts;
  std::vector<TensorId> tensors;
  Schedule schedule;
  Cycles compute_cycles = 0;
  Cycles transfer_cycles = 0;
};

/// A Partitioning that no longer needs its system, and so can be pickled.
struct Placement {
  std::shared_ptr<const Graph> graph;
  std::vector<Share> partitions;
  Cycles cycles = 0;
  Cycles interval = 0;
  bool exact = false;
  std::string json;
};

using SystemArgument = std::variant<std::filesystem::path, nb::typed<nb::dict, nb::str, nb::any>>;

Placement place(const ModelArgument& given, const SystemArgument& description,
                const std::optional<SearchSpace>& space, int threads) {
  const Model model = model_of(given);
  const auto* path = std::get_if<std::filesystem::path>(&description);
  const auto text = [&] {
    return nb::cast<std::string>(nb::module_::import_("json").attr("dumps")(std::get<1>(description)));
  };
  const System system = path ? find_system(path->string(), {model.target})
                             : read_system(parse_json(text(), "system"), {model.target});
  Partitioning found;
  interruptible([&](const std::stop_token& stop) {
    found = partition(model.graph, system, {{}, space.value_or(SearchSpace()), {threads}, stop});
  });
  if (!found) raise_does_not_fit(to_string(*found.shortfall));

  Placement placement{found.graph, {}, found.cycles(), found.interval(), found.exact, to_json(found)};
  for (const Partition& one : found.partitions) {
    placement.partitions.push_back({system.backends[one.backend].name, system.device_name(one.device),
                                    one.replicated, one.parts, one.tensors, one.schedule, one.compute_cycles,
                                    one.transfer_cycles});
  }
  return placement;
}

nb::dlpack::dtype dtype_of(DataType type) {
  using enum nb::dlpack::dtype_code;
  const std::string_view name = to_string(type);
  const auto code = name.starts_with("int")       ? Int
                    : name.starts_with("uint")    ? UInt
                    : name.starts_with("float")   ? Float
                    : name.starts_with("complex") ? Complex
                    : type == DataType::boolean   ? Bool
                                                  : Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * element_bytes(type)), 1};
}

using NumpyArray = nb::ndarray<nb::numpy>;

NumpyArray to_numpy(Array array) {
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  auto* bytes = new std::vector<std::byte>(std::move(array.bytes));
  const nb::capsule owner(bytes,
                          [](void* held) noexcept { delete static_cast<std::vector<std::byte>*>(held); });
  return {bytes->data(), shape.size(), shape.data(), owner, nullptr, dtype_of(array.type)};
}

/// Either kind of executor, for one thread at a time.
class Runner {
 public:
  explicit Runner(const Schedule& schedule) : executor_(Executor(schedule)) {}
  explicit Runner(const Placement& placement) : executor_(PartitionedExecutor(partitioning_of(placement))) {}

  std::vector<NumpyArray> run(const std::vector<ArrayArgument>& given) {
    std::vector<Array> arrays;
    std::ranges::transform(given, std::back_inserter(arrays), array_of);
    in_turn([&](auto& executor) { arrays = executor.run(arrays); });
    std::vector<NumpyArray> outputs;
    for (Array& array : arrays) outputs.push_back(to_numpy(std::move(array)));
    return outputs;
  }

  NumpyArray read(TensorId tensor) {
    Array array;
    in_turn([&](auto& executor) { array = executor.read(tensor); });
    return to_numpy(std::move(array));
  }

 private:
  static Partitioning partitioning_of(const Placement& placement) {
    Partitioning partitioning{placement.graph};
    for (const Share& share : placement.partitions) {
      partitioning.partitions.push_back(
          {.parts = share.parts, .tensors = share.tensors, .schedule = share.schedule});
    }
    return partitioning;
  }

  template <class Work>
  void in_turn(Work work) {
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    std::visit(work, executor_);
  }

  std::variant<Executor, PartitionedExecutor> executor_;
  std::mutex mutex_;
};

}  // namespace

Array array_of(const ArrayArgument& given) {
  if (given.ndim() > max_rank)
    throw InputError("an array may have ", max_rank, " axes, but not ", given.ndim());
  for (int type = 0; type <= static_cast<int>(DataType::complex128); ++type) {
    if (dtype_of(static_cast<DataType>(type)) != given.dtype()) continue;
    const auto* first = static_cast<const std::byte*>(given.data());
    return {static_cast<DataType>(type),
            {given.shape_ptr(), given.shape_ptr() + given.ndim()},
            {first, first + given.nbytes()}};
  }
  throw InputError("Sluice has no data type like this array's");
}

void bind_partitioning(nb::module_& module) {
  record(module, "Partition",
         "Parts that one device runs in one go. Part i of its schedule's graph is parts[i] of the whole.",
         field("backend", &Share::backend), field("device", &Share::device),
         quiet("replicated", &Share::replicated), field("parts", &Share::parts),
         quiet("tensors", &Share::tensors), cached("schedule", &Share::schedule),
         field("compute_cycles", &Share::compute_cycles), field("transfer_cycles", &Share::transfer_cycles));
  record(module, "Partitioning",
         "What runs where. `cycles` is for one request, and `interval` between two in a pipeline.",
         cached("graph", &Placement::graph), cached("partitions", &Placement::partitions),
         field("cycles", &Placement::cycles), field("interval", &Placement::interval),
         field("exact", &Placement::exact), quiet("json", &Placement::json));
  module.def(
      "partition", place, "model"_a, "system"_a, nb::kw_only(), "space"_a = nb::none(), "threads"_a = 0,
      "Chooses what runs where, on a shipped system, a system file or its contents. Raises DoesNotFit.");
}

void bind_executor(nb::module_& module) {
  nb::class_<Runner>(module, "Executor",
                     "Runs a schedule on this processor, in arenas of exactly the claimed sizes.")
      .def(nb::init<const Schedule&>(), "schedule"_a)
      .def(nb::init<const Placement&>(), "partitioning"_a)
      .def("run", &Runner::run, "inputs"_a,
           "An array for each of the graph's outputs. State carries over from run to run.")
      .def("read", &Runner::read, "tensor"_a,
           "What the last run left in a kept tensor, a state or an output.");
}

}  // namespace sluice::python
