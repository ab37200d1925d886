#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "sluice/model.h"

namespace sluice {

enum class ModelFormat { part_graph, tflite, onnx };

/// Reads a .tflite file, an .onnx file or a part graph in JSON, and gives a valid graph. Throws InputError,
/// naming the file, the place in it and the cause. Time and memory grow in proportion to the file's size.
Model read_model(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same for a file's bytes, which constants go on sharing. `source` stands for the file in messages.
Model read_model(ModelFormat format, std::string bytes, const ReadOptions& options = {},
                 const std::string& source = "model");

/// Reads a file that is already in memory, with any options. Threads may share it.
using ModelReader = std::function<Model(const ReadOptions&)>;

/// Loads a file once, to be read at several shapes.
ModelReader open_model(const std::filesystem::path& path);

/// The other files in which a model keeps weights, as ONNX allows. Throws InputError if it is malformed.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& path);

}  // namespace sluice
