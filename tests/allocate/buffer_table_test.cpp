#include "sluice/buffer_table.h"

#include <doctest/doctest.h>

#include "sluice/error.h"

namespace sluice {
namespace {

std::string solved(std::string_view text) {
  const BufferTable table = parse_buffer_table(text, "t.csv");
  return to_csv(table, allocate(table).addresses);
}

Bytes arena(std::string_view text) { return allocate(parse_buffer_table(text, "t.csv").requests).arena; }

std::string complaint(std::string_view text) {
  try {
    return solved(text);
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST_CASE("a table reads the same however it was saved") {
  for (const char* text :
       {"id,lower,upper,size\na,0,2,6\nb,1,3,4", "id;lower;upper;size\r\na;0;2;6\r\nb;1;3;4\r\n",
        "\nid\tlower\tupper\tsize\t\n\t\t\na\t0\t2\t6\t\n\nb\t1\t3\t4\n",
        "\"id\", \"lower\" , upper,size\r a ,\"0\",2,6\rb,1,3,4,\"\"\r"}) {
    CHECK(solved(text) == "id,lower,upper,size,offset\na,0,2,6,0\nb,1,3,4,6\n");
  }
  CHECK(arena("Size,ID,Upper,Lower\n6.0,a,2,0\n4,b,3,1\n") == 10);
}

TEST_CASE("the optional columns mean what they do to MiniMalloc") {
  CHECK(arena("id,lower,upper,size\na,0,2,6\nb,2,3,4\n") == 6);
  CHECK(arena("buffer,start,end,size\na,0,2,6\nb,2,3,4\n") == 10);
  CHECK(arena("id,lower,upper,size,alignment\na,0,2,6,8\nb,1,3,4,8\n") == 12);
  CHECK(arena("id,lower,upper,size,gaps\na,0,9,6,6-7 2-4\nb,2,4,4\n") == 6);
  CHECK(arena("id,lower,upper,size,gaps\na,0,9,6,2-4@1:4\nb,2,4,4\n") == 8);
  CHECK(solved("id,offset,lower,upper,size\na,4,0,2,6\nb,,1,3,4\n") ==
        "id,offset,lower,upper,size\na,4,0,2,6\nb,0,1,3,4\n");
}

TEST_CASE("Excel's line that names the separator is passed over") {
  CHECK(solved("sep=;\r\nid;lower;upper;size\r\na;0;2;4\r\n") == "id,lower,upper,size,offset\na,0,2,4,0\n");
}

TEST_CASE("ids and other columns stay text") {
  CHECK(solved("id,lower,upper,size,note\n\"a,\"\"b\"\"\",-1,2,6,=1+1\n") ==
        "id,lower,upper,size,note,offset\n\"a,\"\"b\"\"\",-1,2,6,'=1+1,0\n");
  for (const char* table : {"id,lower,upper,size\n=a,0,2,+6\n", "\"a;b\",id,lower,upper,size\n,@c,0,1,2\n"}) {
    CHECK(solved(solved(table)) == solved(table));
  }
}

TEST_CASE("a malformed table is refused with its line and cause") {
  const std::string header = "id,lower,upper,size,gaps\n\n";
  CHECK(complaint("") == "t.csv is empty; it needs the header id,lower,upper,size");
  CHECK(complaint("id,lower,size\n").ends_with("it has no 'upper'"));
  CHECK(complaint("id,lower,begin\n") == "t.csv line 1: the columns 'lower' and 'begin' mean the same");
  CHECK(complaint(header + "a,0,1,1.024") ==
        "t.csv line 3: size is '1.024'; write a whole number in plain digits");
  CHECK(complaint(header + "a,5,1,8") == "t.csv line 3: upper is 1, but must be at least 5");
  CHECK(complaint(header + "a,0,1,8,,9") == "t.csv line 3: it has 6 cells, but the header has 5");
  CHECK(complaint(header + "a,0,1,8\na,0,1,8") == "t.csv line 4: the id 'a' is also on line 3");
  CHECK(complaint(header + "a,0,1,8\nb,0,1,4\nTotal,0,2,12").ends_with("not a buffer; delete it"));
  CHECK(complaint(header + "a,0,4,8,1-2@0:9").ends_with("outside the buffer's time or bytes"));
  CHECK(complaint(header + "a,0,4,8,1").starts_with("t.csv line 3: gaps is '1'"));
}

TEST_CASE("offsets that collide are named by id") {
  CHECK(complaint("id,lower,upper,size,offset\nfree,0,2,8,\nleft,0,2,8,0\nright,1,3,8,4") ==
        "t.csv: 'right' at offset 4 overlaps another buffer that has an offset");
}

}  // namespace
}  // namespace sluice
