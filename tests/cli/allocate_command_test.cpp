#include <doctest/doctest.h>

#include "sluice/files.h"
#include "tests/cli/command.h"

namespace sluice::testing {
namespace {

TEST_CASE("allocate writes offsets, or leaves the old file and says what would fit") {
  const ScratchFolder folder;
  const std::string input = folder.write("in.csv", "id,lower,upper,size\na,0,2,600\nb,1,3,400\nc,2,4,600\n");
  const std::string output = folder.write("out.csv", "old");

  const Outcome tight = run_sluice({"allocate", input, "--capacity", "999", "-o", output});
  CHECK(tight.status == 3);
  CHECK(contains(tight.err, "at least 1,000 B"));
  CHECK(read_file(output) == "old");

  const Outcome least = run_sluice({"allocate", input, "-o", output});
  CHECK(least.status == 0);
  CHECK(contains(least.out, "1,000 B, proven least"));
  // The two least arenas are mirror images.
  const std::string table = read_file(output);
  CHECK((table == "id,lower,upper,size,offset\na,0,2,600,0\nb,1,3,400,600\nc,2,4,600,0\n" ||
         table == "id,lower,upper,size,offset\na,0,2,600,400\nb,1,3,400,0\nc,2,4,600,400\n"));
}

TEST_CASE("allocate calls a malformed table bad input") {
  const ScratchFolder folder;
  const Outcome outcome = run_sluice({"allocate", folder.write("in.csv", "a,b\n"), "-o", folder / "out.csv"});
  CHECK(outcome.status == 2);
  CHECK(contains(outcome.err, "in.csv line 1"));
}

}  // namespace
}  // namespace sluice::testing
