// NumPy's .npy format: a magic string, a version, the length of a header that is a Python dictionary, and
// then the elements.

#include <bit>
#include <charconv>

#include "sluice/array.h"
#include "sluice/error.h"
#include "sluice/strided.h"

namespace sluice {
namespace {

static_assert(std::endian::native == std::endian::little, "models store their constants little-endian");

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view spaces = " \t\r\n";

constexpr std::pair<DataType, std::string_view> type_codes[] = {
    {DataType::boolean, "b1"},   {DataType::int8, "i1"},       {DataType::uint8, "u1"},
    {DataType::int16, "i2"},     {DataType::uint16, "u2"},     {DataType::int32, "i4"},
    {DataType::uint32, "u4"},    {DataType::int64, "i8"},      {DataType::uint64, "u8"},
    {DataType::float16, "f2"},   {DataType::float32, "f4"},    {DataType::float64, "f8"},
    {DataType::complex64, "c8"}, {DataType::complex128, "c16"}};

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header from the value of this key on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == header.npos) throw InputError("the .npy header has no '", key, "'");
  header.remove_prefix(colon + 1);
  skip(header, spaces);
  return header;
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw InputError("the .npy header's shape is not a tuple");
  Shape shape;
  for (skip(text, "( "); !text.starts_with(')'); skip(text, "L, ")) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc{} || extent < 0)
      throw InputError("the .npy header's shape is not made of extents");
    if (shape.size() == max_rank) throw InputError("the array has more than ", max_rank, " axes");
    shape.push_back(extent);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

DataType parse_type(std::string_view descriptor) {
  std::string_view code = descriptor;
  skip(code, "<>|=");
  for (const auto& [type, known] : type_codes) {
    if (code == known) return type;
  }
  throw InputError("the array's elements are not plain numbers");
}

void swap_byte_order(Array& array) {
  const bool complex = array.type == DataType::complex64 || array.type == DataType::complex128;
  const int width = element_bytes(array.type) / (complex ? 2 : 1);
  for (auto at = array.bytes.begin(); at != array.bytes.end(); at += width) std::reverse(at, at + width);
}

void to_row_major(Array& array) {
  if (array.bytes.empty()) return;  // Its other extents may multiply to anything.
  Shape strides = row_major_strides({array.shape.rbegin(), array.shape.rend()});
  std::reverse(strides.begin(), strides.end());
  array.bytes = copy_strided(array.bytes.data(), element_bytes(array.type), array.shape, strides);
}

/// Takes the magic string, version and header off the front of the file, and gives the header.
std::string_view take_header(std::string_view& file) {
  if (file.starts_with("PK")) throw InputError("this is an .npz archive; save each array with numpy.save");
  if (!file.starts_with(magic) || file.size() < 12) throw InputError("this is not a NumPy .npy file");
  const int version = static_cast<unsigned char>(file[magic.size()]);
  if (version < 1 || version > 3) throw InputError("version ", version, " of the .npy format is unknown");
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length << 8 | static_cast<unsigned char>(file[i]);
  if (length > file.size() - start) throw InputError("the file ends inside its header");
  const std::string_view header = file.substr(start, length);
  file.remove_prefix(start + length);
  return header;
}

}  // namespace

Array parse_npy(std::string_view file) {
  const std::string_view header = take_header(file);
  std::string_view descriptor = value_of(header, "descr");
  skip(descriptor, "'\"");
  descriptor = descriptor.substr(0, descriptor.find_first_of("'\""));
  Array array{parse_type(descriptor), parse_shape(value_of(header, "shape"))};
  const std::size_t width = element_bytes(array.type);
  if (file.size() % width != 0 || file.size() / width != volume(array.shape)) {
    throw InputError("the header says ", to_string(array.type), " ", to_string(array.shape), ", but ",
                     file.size(), " bytes follow it");
  }
  const auto bytes = std::as_bytes(std::span(file));
  array.bytes.assign(bytes.begin(), bytes.end());
  if (descriptor.starts_with('>')) swap_byte_order(array);
  if (value_of(header, "fortran_order").starts_with("True")) to_row_major(array);
  return array;
}

std::string to_npy(const Array& array) {
  const auto* code = std::ranges::find(type_codes, array.type, [](const auto& entry) { return entry.first; });
  if (code == std::end(type_codes)) throw InputError("NumPy has no type ", to_string(array.type));
  std::ostringstream text;
  text << "{'descr': '" << (element_bytes(array.type) == 1 ? '|' : '<') << code->second
       << "', 'fortran_order': False, 'shape': (";
  for (const std::int64_t extent : array.shape) text << extent << ", ";
  text << "), }";
  std::string header = text.str();
  // The elements start at a multiple of 64.
  header.resize(round_up(10 + std::ssize(header) + 1, 64) - 10, ' ');
  header.back() = '\n';
  std::string file(magic);
  file += {'\1', '\0', static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file += header;
  return file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
}

}  // namespace sluice
