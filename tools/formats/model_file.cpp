#include "sluice/model_file.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "sluice/files.h"
#include "sluice/simplify.h"
#include "tools/formats/readers.h"
#ifdef SLUICE_WITH_ONNX
#include "sluice/onnx.h"
#endif

namespace sluice {
namespace {

constexpr int most_listed = 12;

std::string listed(std::vector<std::string> items) {
  if (items.size() > most_listed) {
    items[most_listed] = fmt::format("and {} more", items.size() - most_listed);
    items.resize(most_listed + 1);
  }
  return fmt::to_string(fmt::join(items, ", "));
}

void mark_tensors(Graph& graph, const ReadOptions& options) {
  for (const std::string& name : options.keep) {
    const auto tensor = std::find_if(graph.tensors.begin(), graph.tensors.end(),
                                     [&](const Tensor& candidate) { return candidate.name == name; });
    if (tensor != graph.tensors.end()) {
      tensor->kept = tensor->role == Role::activation;
      continue;
    }
    if (const auto part = std::ranges::find(graph.parts, name, &Part::name); part != graph.parts.end()) {
      for (const TensorId id : part->outputs)
        graph.tensors[id].kept = graph.tensors[id].role == Role::activation;
      continue;
    }
    std::vector<std::string> near;
    for (const Tensor& other : graph.tensors) {
      if (other.role == Role::activation && other.name.find(name) != std::string::npos) {
        near.push_back("'" + other.name + "'");
      }
    }
    throw InputError("there is no tensor '", name, "' to keep",
                     near.empty() ? "" : "; names like it: ", listed(near));
  }
  const auto mark_external = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) graph.tensors[id].external = graph.tensors[id].role == Role::activation;
  };
  if (options.external_inputs) mark_external(graph.inputs);
  if (options.external_outputs) mark_external(graph.outputs);
}

void note_whole_parts(Model& model) {
  std::map<std::string, int> counts;
  for (const Part& part : model.graph.parts) {
    if (part.op.kind == Op::opaque && !part.stripeable() && part.sharing != Sharing::view) {
      ++counts[part.op.name.empty() ? part.name : part.op.name];
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, count] : counts)
    names.push_back(count > 1 ? fmt::format("{} x{}", name, count) : name);
  if (!names.empty())
    model.notes.push_back("operators that Sluice cannot stripe run whole: " + listed(names));
}

ModelReader open_format(ModelFormat format, std::string bytes, const std::string& source) {
  if (format == ModelFormat::part_graph) {
    return std::bind_front(formats::read_part_graph, parse_json(bytes, source));
  }
  if (format == ModelFormat::tflite) {
    return std::bind_front(formats::read_tflite, std::make_shared<const std::string>(std::move(bytes)));
  }
#ifdef SLUICE_WITH_ONNX
  return [file = OnnxFile(bytes, std::filesystem::path(source).parent_path())](const ReadOptions& options) {
    Model model = file.read(options);
    // The result of a part that runs whole may be given a shape too.
    ReadOptions of_inputs{.shapes = options.shapes};
    for (const Part& part : model.graph.parts) {
      for (const TensorId id : part.outputs) {
        const Tensor& made = model.graph.tensors[id];
        const auto given = of_inputs.shapes.find(made.name);
        if (!part.stripeable() && given != of_inputs.shapes.end() && given->second == made.shape)
          of_inputs.shapes.erase(given);
      }
    }
    formats::check_shape_names(model.graph, of_inputs);
    return model;
  };
#else
  throw InputError("this build of Sluice cannot read ONNX: it was made with SLUICE_ONNX off");
#endif
}

/// Runs `work`, and puts the file's name before its complaints.
template <class Work>
auto in_file(const std::string& source, Work work) try {
  return work();
} catch (const InputError& error) {
  if (std::string_view(error.what()).starts_with(source + ": ")) throw;
  throw InputError(source, ": ", error.what());
}

/// A cost model may look at 8-bit weights, to see how well they compress.
bool lacks_costed_weights(const Graph& graph) {
  return std::ranges::any_of(graph.parts, [&](const Part& part) {
    if (part.op.kind == Op::opaque || part.op.kind == Op::gather || part.inputs.size() < 2) return false;
    const Tensor& weights = graph.tensors[part.inputs[1]];
    return weights.role == Role::constant && element_bytes(weights.type) == 1 &&
           weights.contents.bytes.empty() && volume(weights.shape) > 0;
  });
}

Model read_prepared(const ModelReader& read, const ReadOptions& options) {
  Model model = read(options);
  mark_tensors(model.graph, options);
  if (options.simplify) {
    model.graph = simplify(std::move(model.graph), {options.weights, options.any_shape});
  } else {
    validate(model.graph);
  }
  return model;
}

bool is_named_onnx(const std::filesystem::path& path) {
  return boost::algorithm::to_lower_copy(path.extension().string()) == ".onnx";
}

ModelReader open_bytes(ModelFormat format, std::string bytes, const std::string& source) {
  ModelReader read = in_file(source, [&] { return open_format(format, std::move(bytes), source); });
  return [read = std::move(read), format, source](ReadOptions options) {
    return in_file(source, [&] {
      Model model = read_prepared(read, options);
      // A schedule must cost the same whether or not the model is read to be run.
      if (!options.weights && format != ModelFormat::part_graph && lacks_costed_weights(model.graph)) {
        options.weights = true;
        model = read_prepared(read, options);
      }
      if (model.graph.name.empty()) model.graph.name = std::filesystem::path(source).stem().string();
      note_whole_parts(model);
      return model;
    });
  };
}

}  // namespace

void formats::check_shape_names(const Graph& graph, const ReadOptions& options) {
  for (const auto& [name, shape] : options.shapes) {
    std::vector<std::string> inputs;
    for (const TensorId id : graph.inputs) inputs.push_back("'" + graph.tensors[id].name + "'");
    if (std::count(inputs.begin(), inputs.end(), "'" + name + "'") > 0) continue;
    throw InputError("--shape names '", name, "', but the inputs are ", listed(inputs));
  }
}

ModelReader open_model(const std::filesystem::path& path) {
  const std::string extension = boost::algorithm::to_lower_copy(path.extension().string());
  std::string bytes = extension == ".json" ? read_text_file(path) : read_file(path);
  ModelFormat format = ModelFormat::part_graph;
  if (extension == ".tflite" || (bytes.size() >= 8 && bytes.compare(4, 4, "TFL3") == 0)) {
    format = ModelFormat::tflite;
  } else if (is_named_onnx(path)) {
    format = ModelFormat::onnx;
  } else if (extension != ".json" && (std::ssize(bytes) > max_text_bytes || bytes.find('{') == bytes.npos ||
                                      bytes.find('\0') != bytes.npos)) {
    throw InputError(path.string(), ": not a .tflite file, an .onnx file or a part graph in JSON");
  }
  return open_bytes(format, std::move(bytes), path.string());
}

std::vector<std::filesystem::path> weight_files([[maybe_unused]] const std::filesystem::path& path) {
#ifdef SLUICE_WITH_ONNX
  if (std::error_code absent; is_named_onnx(path) && std::filesystem::is_regular_file(path, absent)) {
    return in_file(path.string(),
                   [&] { return OnnxFile(read_file(path), path.parent_path()).weight_files(); });
  }
#endif
  return {};
}

Model read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return open_model(path)(options);
}

Model read_model(ModelFormat format, std::string bytes, const ReadOptions& options,
                 const std::string& source) {
  return open_bytes(format, std::move(bytes), source)(options);
}

}  // namespace sluice
