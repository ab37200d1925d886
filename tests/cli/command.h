#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sluice::testing {

/// An empty folder that lasts as long as the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  /// The path of a file in it.
  std::string operator/(std::string_view name) const { return path_ / name; }
  /// Makes a file in it, and gives its path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the built `sluice` command.
Outcome run_sluice(const std::vector<std::string>& arguments);

inline bool contains(std::string_view text, std::string_view piece) { return text.find(piece) != text.npos; }

}  // namespace sluice::testing
