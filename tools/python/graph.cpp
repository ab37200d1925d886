#include <nanobind/stl/map.h>

#include "sluice/model_file.h"
#include "sluice/targets.h"
#include "tools/python/bindings.h"

namespace sluice::python {
namespace {

void bind_tensor(nb::module_& module) {
  record(module, "Quantization", "real = scale * (stored - zero_point), for the tensor or along `axis`.",
         field("scales", &Quantization::scales), field("zero_points", &Quantization::zero_points),
         field("axis", &Quantization::axis))
      .def(nb::init<std::vector<float>, std::vector<std::int64_t>, int>(), "scales"_a, "zero_points"_a,
           "axis"_a = 0);
  record(module, "Tensor", "An activation, a constant or a state.", field("name", &Tensor::name),
         field("shape", &Tensor::shape), field("dtype", &Tensor::type), field("role", &Tensor::role),
         field("kept", &Tensor::kept), field("external", &Tensor::external), quiet("homes", &Tensor::homes),
         quiet("compression", &Tensor::compression), quiet("quantization", &Tensor::quantization),
         quiet("contents", &Tensor::contents), quiet("host_id", &Tensor::host_id),
         quiet("layout", &Tensor::layout), quiet("source_axes", &Tensor::source_axes))
      .def_prop_ro("source_shape", source_shape, "Its shape in the model file, which an Executor uses.");
}

void bind_operator(nb::module_& module) {
  record(module, "Window", "A sliding window, as [height, width]. Padding is [top, left, bottom, right].",
         field("kernel", &Window::kernel), field("stride", &Window::stride),
         field("dilation", &Window::dilation), field("padding", &Window::padding));
  record(module, "Activation", "Limits on a result's real value.", field("low", &Activation::low),
         field("high", &Activation::high));
  record(module, "Operator", "An operation and its attributes.", field("kind", &Operator::kind),
         field("name", &Operator::name), quiet("window", &Operator::window),
         quiet("groups", &Operator::groups), quiet("activation", &Operator::activation),
         quiet("axes", &Operator::axes), quiet("begin", &Operator::begin), quiet("step", &Operator::step),
         quiet("alpha", &Operator::alpha), quiet("beta", &Operator::beta), quiet("bias", &Operator::bias),
         quiet("sampling", &Operator::sampling));
}

void bind_part(nb::module_& module) {
  record(module, "AxisMap",
         "Position o on `axis` of a part's output reads from (o * scale + first) // divisor to\n"
         "(o * scale + last) // divisor of an input, inclusive. An `axis` of -1 reads all.",
         field("axis", &AxisMap::axis), field("scale", &AxisMap::scale), field("divisor", &AxisMap::divisor),
         field("first", &AxisMap::first), field("last", &AxisMap::last))
      .def(nb::init<int, std::int64_t, std::int64_t, std::int64_t, std::int64_t>(), "axis"_a = AxisMap::whole,
           "scale"_a = 1, "divisor"_a = 1, "first"_a = 0, "last"_a = 0)
      .def_static("window", &AxisMap::window, "axis"_a, "kernel"_a, "stride"_a = 1, "dilation"_a = 1,
                  "padding"_a = 0);
  record(module, "Reduction", "A sum or maximum that a part can take piece by piece.",
         field("extent", &Reduction::extent), field("accumulator_bytes", &Reduction::accumulator_bytes));
  record(module, "Block", "A unit of work that the hardware does at once.", field("input", &Block::input),
         field("output", &Block::output), field("compute_cycles", &Block::compute_cycles),
         field("output_cycles", &Block::output_cycles));
  record(module, "BlockTable", "The blocks that a part graph allows a part.",
         field("quantum", &BlockTable::quantum), field("subkernels", &BlockTable::subkernels),
         field("weight_input", &BlockTable::weight_input), quiet("blocks", &BlockTable::blocks));
  record(module, "Part", "One operator, or several already fused. Tensors are indices into Graph.tensors.",
         field("name", &Part::name), field("op", &Part::op), field("inputs", &Part::inputs),
         field("outputs", &Part::outputs), quiet("propagators", &Part::propagators),
         quiet("whole_axes", &Part::whole_axes), quiet("reduction", &Part::reduction),
         quiet("sharing", &Part::sharing), quiet("view_offset", &Part::view_offset),
         quiet("scratch", &Part::scratch), quiet("blocks", &Part::blocks), quiet("host_id", &Part::host_id),
         quiet("dynamic", &Part::dynamic));
}

Target parse_target(const std::string& json) { return read_target(parse_json(json, "target")); }

void bind_target(nb::module_& module) {
  const auto find = [](Target* self, const std::filesystem::path& name,
                       std::vector<std::filesystem::path> config, std::string system_config,
                       std::string memory_mode, const std::optional<SizeArgument>& size) {
    TargetRequest request{.name = name.string(),
                          .system_config = std::move(system_config),
                          .memory_mode = std::move(memory_mode)};
    for (const auto& path : config) request.config.push_back(path.string());
    if (size) request.arena_cache_size = bytes_of(*size);
    new (self) Target(find_target(request));
  };
  const auto region_names = [](const Target& target) {
    std::vector<std::string> names;
    for (const Region& region : target.regions) names.push_back(region.name);
    return names;
  };
  const auto type =
      nb::class_<Target>(module, "Target", "A chip: its memories, its abilities and its costs.")
          .def("__init__", find, "name"_a = default_target, nb::kw_only(), "config"_a = nb::tuple(),
               "system_config"_a = "", "memory_mode"_a = "", "arena_cache_size"_a = nb::none(),
               "A built-in target or a target file. The other arguments are Vela's options.")
          .def_static("from_json", parse_target, "json"_a, "Reads the text of a target file.")
          .def("to_json", target_json, "The text of a target file that stands alone.")
          .def_ro("name", &Target::name)
          .def_ro("clock_hz", &Target::clock_hz)
          .def_ro("fast_region", &Target::fast_region)
          .def_prop_ro("regions", region_names, "Their names.")
          .def("__getstate__", target_json)
          .def("__setstate__",
               [](Target& self, const std::string& json) { new (&self) Target(parse_target(json)); });
  add_value_methods(type, {"name"});
  module.def(
      "built_in_targets",
      [] {
        std::map<std::string, std::string> summaries;
        for (const BuiltInTarget& target : built_in_targets()) summaries[target.name] = target.summary;
        return summaries;
      },
      "A summary of each, by name.");
}

Model load(const std::filesystem::path& path, bool external_inputs, bool external_outputs,
           std::vector<std::string> keep, std::optional<InputShapes> shapes, bool weights) {
  return read_model(path, {.external_inputs = external_inputs,
                           .external_outputs = external_outputs,
                           .keep = std::move(keep),
                           .shapes = shapes.value_or(InputShapes()),
                           .weights = weights});
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_tensor(module);
  bind_operator(module);
  bind_part(module);
  bind_target(module);
  record(module, "Graph", "A network, from `load` or a Builder.", field("name", &Graph::name),
         cached("tensors", &Graph::tensors), cached("parts", &Graph::parts), field("inputs", &Graph::inputs),
         field("outputs", &Graph::outputs));
  record(module, "Model", "What a model file holds: a graph, and for a part graph perhaps a target.",
         cached("graph", &Model::graph), field("target", &Model::target), field("notes", &Model::notes));
  module.def("load", load, "path"_a, nb::kw_only(), "external_inputs"_a = false, "external_outputs"_a = false,
             "keep"_a = nb::tuple(), "shapes"_a = nb::none(), "weights"_a = true,
             nb::call_guard<nb::gil_scoped_release>(),
             "Reads a .tflite file, an .onnx file or a part graph. Only an Executor needs the weights.");
}

}  // namespace sluice::python
