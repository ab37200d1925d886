#pragma once

#include "engine/partition/estimator.h"

// Steps that several strategies take.

namespace sluice::partitioner {

/// Puts the pieces in an order in which they can run and the back end seldom changes, and gives the stretches
/// of one back end. Any neighbours in a stretch can be joined without making a cycle.
std::vector<std::vector<Piece>> stretches(const Dataflow& flow, std::vector<Piece> pieces);

Piece united(std::span<const Piece> pieces);

enum class Join { if_it_fits, if_no_slower };

/// Joins all of a stretch into one piece, or failing that each half, and then what meets in the middle.
std::vector<Piece> join(Estimator& estimator, std::span<const Piece> stretch, Join rule);

/// Joins pieces of one back end wherever that fits and is no slower.
std::vector<Piece> coalesce(const Job& job, Estimator& estimator, std::vector<Piece> pieces);

/// A back end whose devices cannot hold its pieces.
struct Overflow {
  int backend = 0;
  Bytes bytes = 0;  ///< Over all its devices.
  Shortfall shortfall;
};

/// Gives each piece a device of its back end, so that all fit and the busiest has little to do.
std::optional<Overflow> assign_devices(const Job& job, Estimator& estimator, std::span<Piece> pieces);

}  // namespace sluice::partitioner
