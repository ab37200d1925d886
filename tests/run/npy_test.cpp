#include <doctest/doctest.h>

#include "sluice/error.h"
#include "tests/run/cases.h"

namespace sluice::testing {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

TEST_CASE("arrays survive being written and read") {
  for (const DataType type : {DataType::int8, DataType::uint8, DataType::int16, DataType::float32}) {
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{0, 4}, Shape{1, 2, 3, 4}}) {
      const Array array = random_array(type, shape, 0);
      const std::string file = to_npy(array);
      CHECK((file.size() - array.bytes.size()) % 64 == 0);
      CHECK(parse_npy(file) == array);
    }
  }
}

TEST_CASE("big-endian and column-major arrays are put in order") {
  CHECK(parse_npy(
            npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}", "\0\1\0\4\0\2\0\5\0\3\1\0"s)) ==
        array_of<std::int16_t>(DataType::int16, {2, 3}, {1, 2, 3, 4, 5, 256}));
}

TEST_CASE("a bad .npy file is refused with the cause") {
  const auto file = [](const std::string& type, const std::string& shape) {
    return npy("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "abcd");
  };
  const std::pair<std::string, const char*> faults[] = {
      {"", "not a NumPy"},
      {"PK\3\4 and so on", ".npz"},
      {file("'|O'", "(4,)"), "not plain numbers"},
      {file("[('a', '|i1')]", "(4,)"), "not plain numbers"},
      {file("'|i1'", "(5,)"), "4 bytes follow"},
      {file("'|i1'", "(-4,)"), "extents"},
      {file("'|i1'", "(4"), "extents"},
      {file("'|i1'", "(1,1,1,1,1,1,1,4)"), "more than 7 axes"},
      {file("'|i1'", "(4294967296, 4294967296, 4)"), "4294967296"}};
  for (const auto& fault : faults) {
    CHECK_THROWS_WITH_AS(parse_npy(fault.first), doctest::Contains(fault.second), InputError);
  }
  const std::string whole = file("'|i1'", "(4,)");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(parse_npy(whole.substr(0, size)), InputError);
  }
}

}  // namespace
}  // namespace sluice::testing
