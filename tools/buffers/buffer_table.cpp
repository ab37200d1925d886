#include "sluice/buffer_table.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/spirit/home/x3.hpp>
#include <unordered_map>

#include "sluice/csv.h"
#include "sluice/error.h"
#include "sluice/target.h"

namespace sluice {
namespace {

namespace x3 = boost::spirit::x3;

using Cells = std::vector<std::string>;

enum Column { id, lower, upper, size, alignment, gaps, offset, column_count };

constexpr std::pair<std::string_view, Column> column_names[] = {
    {"id", id},       {"lower", lower},   {"upper", upper}, {"size", size},    {"alignment", alignment},
    {"gaps", gaps},   {"offset", offset}, {"buffer", id},   {"buffer_id", id}, {"begin", lower},
    {"start", lower}, {"end", upper}};

std::string lower_case(const std::string& text) { return boost::to_lower_copy(text, std::locale::classic()); }

/// The first separator that is not in quotes.
char separator_of(std::string_view text) {
  bool quoted = false;
  for (const char letter : text) {
    quoted ^= letter == '"';
    if (!quoted && (letter == ',' || letter == ';' || letter == '\t')) return letter;
  }
  return ',';
}

class Reader {
 public:
  Reader(std::string_view text, std::string_view source)
      : rest_(text), source_(source), separator_(separator_of(text)) {}

  BufferTable read() {
    if (rest_.starts_with("sep=")) next_row();  // Excel's way to name the separator.
    if (!next_row()) throw InputError(source_, " is empty; it needs the header id,lower,upper,size");
    read_header();
    std::unordered_map<std::string, std::int64_t> lines;
    while (next_row()) {
      if (cells_.size() > table_.columns.size()) {
        reject("it has ", cells_.size(), " cells, but the header has ", table_.columns.size());
      }
      if (const auto [known, fresh] = lines.emplace(cell(id), line_); !fresh) {
        reject("the id '", cell(id), "' is also on line ", known->second);
      }
      if (lower_case(std::string(cell(id))) == "total" && sizes_ > 0 && number(size, 0) == sizes_) {
        reject("this row is the sum of those above it, not a buffer; delete it");
      }
      table_.requests.push_back(read_request());
      sizes_ = std::min(sizes_ + number(size, 0), unlimited);
      table_.rows.push_back(cells_);
      table_.ids.emplace_back(cell(id));
    }
    return std::move(table_);
  }

 private:
  [[noreturn]] void reject(const auto&... why) const {
    throw InputError(source_, " line ", line_, ": ", why...);
  }

  /// Reads the next row that holds anything, less its empty last cells.
  bool next_row() {
    const auto space = x3::omit[*x3::char_(' ')];
    const auto cell = x3::rule<struct CellRule, std::string>{} =
        space >> '"' >> *(~x3::char_('"') | '"' >> x3::char_('"')) >> '"' >> space |
        *(x3::char_ - x3::lit(separator_) - x3::eol);
    for (cells_.clear(); cells_.empty() && !rest_.empty();) {
      line_ = next_line_;
      auto at = rest_.begin();
      if (!x3::parse(at, rest_.end(), cell % x3::lit(separator_) >> (x3::eol | x3::eoi), cells_)) {
        reject("text follows a closing quote");
      }
      next_line_ += std::max<std::int64_t>(std::count(rest_.begin(), at, '\n'), 1);
      rest_.remove_prefix(at - rest_.begin());
      for (std::string& text : cells_) {
        boost::trim(text, std::locale::classic());
        if (text.starts_with('\'') && is_formula(text.substr(1))) text.erase(0, 1);
      }
      while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    }
    return !cells_.empty();
  }

  void read_header() {
    table_.columns = cells_;
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const std::string name = lower_case(cells_[index]);
      for (const auto& [known, column] : column_names) {
        if (name != known) continue;
        if (indices_[column])
          reject("the columns '", cell(column), "' and '", cells_[index], "' mean the same");
        indices_[column] = index;
      }
      if (name == "end") inclusive_ = 1;
    }
    for (const Column column : {id, lower, upper, size}) {
      if (indices_[column]) continue;
      reject("the first row must be a header with the columns id, lower, upper and size, but it has no '",
             column_names[column].first, "'");
    }
  }

  std::string_view cell(Column column) const {
    const std::size_t index = indices_[column].value_or(cells_.size());
    return index < cells_.size() ? cells_[index] : std::string_view();
  }

  std::int64_t number(Column column, std::int64_t least) const {
    const std::string_view text = cell(column);
    const std::string& name = table_.columns[*indices_[column]];
    std::int64_t value = 0;
    auto at = text.begin();
    if (!x3::parse(at, text.end(), x3::int64 >> -(x3::lit(".00") | ".0") >> x3::eoi, value)) {
      reject(name, " is '", text, "'; write a whole number in plain digits");
    }
    if (value < least) reject(name, " is ", value, ", but must be at least ", least);
    if (value > unlimited) reject(name, " is ", value, ", but must be at most 2^60");
    return value;
  }

  /// Each gap is a time when the buffer needs nothing, or only a window of its bytes.
  std::vector<Piece> read_gaps(const Piece& whole) const {
    std::vector<Piece> result;
    const auto into = [&](auto assign) {
      return x3::int64[([&, assign](auto& context) { assign(x3::_attr(context)); })];
    };
    const auto gap =
        into([&](std::int64_t n) {
          result.push_back({{n, n}});
        }) >>
        '-' >>
        into([&](std::int64_t n) { result.back().lifetime.end = std::min(n, unlimited) + inclusive_; }) >>
        -('@' >> into([&](Bytes n) { result.back().offset = std::clamp<Bytes>(n, -1, unlimited); }) >> ':' >>
          into([&](Bytes n) {
            result.back().size = std::clamp<Bytes>(n, -1, unlimited) - result.back().offset;
          }));
    const std::string_view text = cell(gaps);
    auto at = text.begin();
    if (!x3::parse(at, text.end(), -(gap % +x3::lit(' ')) >> x3::eoi)) {
      reject("gaps is '", text, "'; write times, perhaps with the bytes still needed, as in 3-5 8-9@0:64");
    }
    std::ranges::sort(result, {}, [](const Piece& piece) { return piece.lifetime.begin; });
    std::int64_t time = whole.lifetime.begin;
    for (const Piece& piece : result) {
      if (piece.lifetime.begin < time || piece.lifetime.end < piece.lifetime.begin ||
          piece.lifetime.end > whole.lifetime.end || piece.offset < 0 || piece.size < 0 ||
          piece.offset + piece.size > whole.size) {
        reject("the gaps '", text, "' overlap, or lie outside the buffer's time or bytes");
      }
      time = piece.lifetime.end;
    }
    return result;
  }

  AllocationRequest read_request() const {
    const std::int64_t begin = number(lower, -unlimited);
    Piece rest{{begin, number(upper, begin - inclusive_) + inclusive_}, number(size, 0)};
    AllocationRequest request;
    for (const Piece& gap : read_gaps(rest)) {
      request.pieces.push_back({{rest.lifetime.begin, gap.lifetime.begin}, rest.size});
      request.pieces.push_back(gap);
      rest.lifetime.begin = gap.lifetime.end;
    }
    request.pieces.push_back(rest);
    if (!cell(alignment).empty()) request.alignment = number(alignment, 1);
    if (!cell(offset).empty()) request.address = number(offset, 0);
    if (request.address.value_or(0) % request.alignment != 0) reject("offset is not a multiple of alignment");
    return request;
  }

  std::string_view rest_;
  std::string_view source_;
  char separator_;
  std::int64_t line_ = 0;
  std::int64_t next_line_ = 1;
  Cells cells_;
  Bytes sizes_ = 0;  ///< Of the rows so far.
  std::array<std::optional<std::size_t>, column_count> indices_;
  int inclusive_ = 0;  ///< 1 if upper times are the last in use, not the first out of use.
  BufferTable table_{std::string(source_)};
};

}  // namespace

BufferTable parse_buffer_table(std::string_view text, std::string_view source) {
  return Reader(text, source).read();
}

Allocation allocate(const BufferTable& table, const AllocationOptions& options) try {
  return allocate(table.requests, options);
} catch (const AddressTaken& error) {
  throw InputError(table.source, ": '", table.ids[error.request], "' at offset ",
                   *table.requests[error.request].address, " overlaps another buffer that has an offset");
} catch (const InputError& error) {
  throw InputError(table.source, ": ", error.what());
}

std::string to_csv(const BufferTable& table, std::span<const Bytes> addresses) {
  Cells header = table.columns;
  const std::size_t column = std::ranges::find(header, "offset", lower_case) - header.begin();
  if (column == header.size()) header.emplace_back("offset");
  std::string csv = csv_line(header);
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    Cells row = table.rows[index];
    row.resize(header.size());
    row[column] = std::to_string(addresses[index]);
    csv += csv_line(row);
  }
  return csv;
}

}  // namespace sluice
