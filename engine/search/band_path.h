#pragma once

#include "engine/search/cone.h"
#include "engine/search/stage_options.h"

namespace sluice::detail {

/// How one band loop passes down a cone. It involves no choices, so all lanes share it.
class BandPath {
 public:
  struct Step {
    const LoopWork* work = nullptr;
    bool reaches = true;  ///< Whether it moves along any tensor that was open.
  };

  void reset(const Cone& cone, StageCache& cache, int axis, std::int64_t size);
  std::int64_t size() const { return size_; }
  int axis() const { return axis_; }

  Step at(int level) {
    while (level >= std::ssize(steps_)) extend();
    return steps_[level];
  }

 private:
  void extend();

  const Cone* cone_ = nullptr;
  StageCache* cache_ = nullptr;
  int axis_ = 0;
  std::int64_t size_ = 0;
  std::vector<Step> steps_;
  Tiling made_;  ///< At the last of the steps.
  PerOpen<Tiling> asked_;
};

}  // namespace sluice::detail
