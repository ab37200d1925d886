// Builds a small network, fits it into 48 KiB and counts its steps.
#include <sluice/builder.h>
#include <sluice/ethos_u.h>
#include <sluice/plan.h>
#include <sluice/verify.h>

#include <iostream>

int main() {
  using namespace sluice::literals;

  sluice::Builder net("example");
  sluice::TensorId x = net.input("image", {1, 96, 96, 3});
  x = net.conv2d(x, {.channels = 32, .window = {.kernel = {3, 3}, .stride = {2, 2}}});
  x = net.depthwise_conv2d(x, {.window = {.kernel = {3, 3}}});
  x = net.conv2d(x, {.channels = 64, .activation = sluice::relu6});
  const sluice::Graph graph = net.finish({net.mean(x, {1, 2})});

  const sluice::Frontier frontier = sluice::plan(graph, sluice::ethos_u55(256));
  const sluice::Fit fit = frontier.fastest_within(48_KiB);
  if (!fit) {
    std::cerr << "the least budget that works is " << fit.schedule.arena() << " bytes\n";
    return 1;
  }

  int runs = 0;
  for (const sluice::Step& step : sluice::steps(*fit)) runs += step.kind == sluice::Step::Kind::run;
  std::cout << "arena " << fit->arena() << " bytes, " << runs << " kernel calls\n";

  return sluice::verify(*fit).runs == runs ? 0 : 1;
}
