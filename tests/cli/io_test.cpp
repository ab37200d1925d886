#include <doctest/doctest.h>

#include "sluice/files.h"
#include "sluice/json.h"
#include "sluice/sizes.h"
#include "tests/cli/command.h"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;

TEST_CASE("sizes are read as people type them") {
  for (const char* text : {"262144", "262,144", "262_144", "262144 bytes", "0x40000", "256K", "256k",
                           "256KiB", "256 kB", " 256Ki ", "0.25 MiB", ".25M"}) {
    CAPTURE(text);
    CHECK(parse_size(text) == 262144);
  }
  CHECK(parse_size("0xAB") == 171);
  CHECK(parse_size("185.3KiB") == 189747);
  for (const char* text :
       {"", "K", "-1", "1,5M", "0,250M", "262.144", "256.000", "12 parsecs", "nan", "1e30"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_size(text), InputError);
  }
}

TEST_CASE("a printed size works as a budget") {
  CHECK(format_size(640) == "640 B");
  CHECK(format_size(262144) == "256 KiB");
  CHECK(format_size(189728) == "185.3 KiB");
  for (Bytes bytes = 1; bytes < Bytes{1} << 44; bytes += bytes / 7 + 1) {
    CHECK(parse_size(format_size(bytes)) >= bytes);
  }
  CHECK(format_count(999) == "999");
  CHECK(format_count(-189728) == "-189,728");
}

TEST_CASE("files that cannot be read are bad input") {
  const ScratchFolder folder;
  CHECK_THROWS_AS(read_file(folder / "absent"), InputError);
  CHECK_THROWS_AS(read_file(folder / "."), InputError);
  CHECK_THROWS_AS(read_file(folder.write("long", "12345"), 4), InputError);
  CHECK_THROWS_AS(read_text_file(folder.write("wide", std::string("\xFF\xFE{\0}\0", 6))), InputError);
  CHECK(read_text_file(folder.write("marked", "\xEF\xBB\xBF{}")) == "{}");
}

TEST_CASE("a failed write replaces nothing and leaves nothing behind") {
  const ScratchFolder folder;
  const std::string old = folder.write("old", "before");
  const std::vector<OutputFile> files{{old, "after"}, {old + "/below", "x"}};
  CHECK_THROWS_AS(write_files(files), OutputError);
  CHECK(read_file(old) == "before");
  CHECK(std::distance(fs::directory_iterator(folder / "."), {}) == 1);
}

TEST_CASE("a write goes through a link and keeps permissions") {
  const ScratchFolder folder;
  const std::string file = folder.write("file", "before");
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, folder / "link");
  write_file(folder / "link", "after");
  CHECK(read_file(file) == "after");
  CHECK(fs::status(file).permissions() == fs::perms::owner_all);
}

TEST_CASE("JSON errors name their place") {
  const JsonValue root = parse_json(R"({"a": [1, {"b": "x"}], "big": 1e30, "size": "1K"} // end)", "f.json");
  CHECK(root["size"].bytes() == 1024);
  CHECK_THROWS_WITH(root["a"].items()[1]["b"].integer(),
                    R"(f.json: a[1].b: expected a whole number, found "x")");
  CHECK_THROWS_WITH(root["c"], R"(f.json: "c" is missing)");
  CHECK_THROWS_AS(root["big"].integer(), InputError);
  CHECK_THROWS_AS(root.allow_keys({"a", "big"}), InputError);
  CHECK_THROWS_WITH(parse_json("{\n1", "f.json"), doctest::Contains("line 2"));
}

}  // namespace
}  // namespace sluice::testing
