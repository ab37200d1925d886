#include "sluice/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <list>
#include <memory>
#include <random>

#include "sluice/sizes.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// New contents that wait beside their destination, and vanish unless they are committed.
class PendingFile {
 public:
  using Produce = std::function<void(const Append&)>;

  PendingFile(const fs::path& path, Produce produce) : name_(path), produce_(std::move(produce)) {}
  PendingFile(const fs::path& path, std::string_view contents)
      : PendingFile(path, [contents](const Append& append) { append(contents); }) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  ~PendingFile() {
    std::error_code ignored;
    if (!temporary_.empty()) fs::remove(temporary_, ignored);
  }

  void prepare() {
    if (name_ == standard_output) return;
    std::error_code error;
    const fs::file_status old = fs::status(name_, error);
    if (fs::is_directory(old)) check(std::make_error_code(std::errc::is_a_directory));
    if (fs::is_other(old)) return;
    destination_ = fs::weakly_canonical(name_, error);
    check(error);
    if (destination_.has_parent_path()) fs::create_directories(destination_.parent_path(), error);
    check(error);
    temporary_ = destination_.parent_path() / (".sluice-" + std::to_string(std::random_device()()));
    write(temporary_, "wbx");
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), error);
  }

  void commit() {
    if (name_ == standard_output) return print();
    if (temporary_.empty()) return write(name_, "wb");
    std::error_code error;
    fs::rename(temporary_, destination_, error);
    check(error);
    temporary_.clear();
  }

 private:
  void put(std::string_view piece, std::FILE* file) const {
    if (!piece.empty() && std::fwrite(piece.data(), piece.size(), 1, file) != 1) check(last_error());
  }

  void print() const {
    produce_([&](std::string_view piece) {
      put(piece, stdout);
      if (std::fflush(stdout) != 0) check(last_error());
    });
  }

  void write(const fs::path& path, const char* mode) const {
    File file(std::fopen(path.string().c_str(), mode));
    if (!file) check(last_error());
    produce_([&](std::string_view piece) { put(piece, file.get()); });
    if (std::fclose(file.release()) != 0) check(last_error());
  }

  void check(std::error_code error) const {
    if (error) throw OutputError("cannot write ", name_.string(), ": ", error.message());
  }

  fs::path name_;
  Produce produce_;
  fs::path destination_;
  fs::path temporary_;  ///< Empty for a device or a pipe.
};

}  // namespace

std::string read_file(const fs::path& path, Bytes limit) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size > limit) throw InputError(path.string(), " is larger than the limit of ", format_size(limit));
  };
  const File file(std::fopen(path.string().c_str(), "rb"));
  if (!file) throw InputError("cannot read ", path.string(), ": ", last_error().message());

  std::string contents;
  std::error_code unsized;
  if (const std::uintmax_t size = fs::file_size(path, unsized); !unsized) {
    check_size(size);
    contents.reserve(size);
  }
  std::array<char, 1 << 16> chunk;
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    check_size(contents.size() + count);
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get())) throw InputError("cannot read ", path.string(), ": ", last_error().message());
  return contents;
}

std::string read_text_file(const fs::path& path, Bytes limit) {
  std::string text = read_file(path, limit);
  if (text.find('\0') != std::string::npos) {
    throw InputError(path.string(), " is UTF-16 or binary, but UTF-8 text is needed");
  }
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) text.erase(0, mark.size());
  return text;
}

void write_file(const fs::path& path, std::string_view contents) {
  stream_file(path, [&](const Append& append) { append(contents); });
}

void stream_file(const fs::path& path, const std::function<void(const Append&)>& produce) {
  PendingFile file(path, produce);
  file.prepare();
  file.commit();
}

void write_files(std::span<const OutputFile> files) {
  std::list<PendingFile> pending;
  for (const OutputFile& file : files) pending.emplace_back(file.path, file.contents).prepare();
  for (PendingFile& file : pending) file.commit();
}

void protect_input(const std::filesystem::path& input, std::string_view what,
                   const std::filesystem::path& output) {
  if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
    throw InputError("writing ", output.string(), " would replace ", what);
  }
}

}  // namespace sluice
