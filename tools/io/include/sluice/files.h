#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "sluice/error.h"
#include "sluice/shape.h"

namespace sluice {

/// A result could not be written.
class OutputError : public Error {
  using Error::Error;
};

inline constexpr Bytes max_file_bytes = Bytes{2} << 30;
inline constexpr Bytes max_text_bytes = Bytes{256} << 20;

/// All the bytes of a file or pipe. Throws InputError if it cannot be read or is larger than `limit`.
std::string read_file(const std::filesystem::path& path, Bytes limit = max_file_bytes);

/// The same for UTF-8 text, less its byte order mark. UTF-16 and binary files are refused as such.
std::string read_text_file(const std::filesystem::path& path, Bytes limit = max_text_bytes);

/// As a path, it goes to the open stream. Were that a file, replacing it would lose what else is written
/// there.
inline constexpr const char* standard_output = "/dev/stdout";

struct OutputFile {
  std::filesystem::path path;
  std::string contents;
};

/// Replaces a file in one move, so that a failure leaves the old one whole. Missing folders are made, links
/// are followed, and devices and pipes are written as they are. Throws OutputError.
void write_file(const std::filesystem::path& path, std::string_view contents);

using Append = std::function<void(std::string_view)>;

/// The same for contents that `produce` appends piece by piece, and that are never held whole.
void stream_file(const std::filesystem::path& path, const std::function<void(const Append&)>& produce);

/// The same for several files: none is replaced until all have been written.
void write_files(std::span<const OutputFile> files);

/// Throws InputError if writing `output` would replace `input`, which is `what` in the message.
void protect_input(const std::filesystem::path& input, std::string_view what,
                   const std::filesystem::path& output);

}  // namespace sluice
