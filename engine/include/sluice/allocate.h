#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "sluice/error.h"
#include "sluice/shape.h"

namespace sluice {

/// Bytes that are in use for a while.
struct Piece {
  Range lifetime;
  Bytes size = 0;
  Bytes offset = 0;  ///< From the start of its request.
};

/// Something that needs one address. Most have one piece. Tensors that share bytes are the pieces of one
/// request, and those may overlap each other.
struct AllocationRequest {
  std::vector<Piece> pieces;
  Bytes alignment = 1;
  std::optional<Bytes> address;  ///< Set if it is already decided.
};

struct AllocationOptions {
  /// Any arena of at most this size will do. Without it, the least is sought.
  std::optional<Bytes> capacity;
  /// The most steps that the exact search takes. Unlike a time limit, it gives the same result everywhere.
  std::int64_t effort = 20'000;
  std::optional<std::chrono::duration<double>> time_limit;
  std::stop_token stop;
};

struct Allocation {
  std::vector<Bytes> addresses;  ///< One per request. Always valid, even above the capacity.
  Bytes arena = 0;
  Bytes peak = 0;         ///< The most bytes in use at once.
  Bytes lower_bound = 0;  ///< Proven: no arena is smaller.

  bool proven_least() const { return arena == lower_bound; }
};

/// A request's decided address collides with another's.
struct AddressTaken : InputError {
  AddressTaken(int request, Bytes address)
      : InputError("allocation request ", request, ": the address ", address, " is taken"),
        request(request) {}
  int request;
};

/// Gives addresses such that pieces of different requests never share a byte at the same time.
/// Throws InputError for a negative size, or for decided addresses that collide or are misaligned.
Allocation allocate(std::span<const AllocationRequest> requests, const AllocationOptions& options = {});

}  // namespace sluice
