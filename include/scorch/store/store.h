#pragma once

#include <atomic>
#include <memory>

#include "scorch/base/error.h"
#include "scorch/profile/profile.h"
#include "scorch/store/address.h"

// Profiles in ClickHouse. docs/fleet.md has the schema.
namespace scorch::store {

// No store would take this profile, so sending it again is of no use.
class Unstorable : public Error {
 public:
  using Error::Error;
};

class Writer {
 public:
  // Once `cancel` is true, a push in progress fails within a second. Throws Error if the credentials or
  // libcurl cannot be had; it does not connect yet.
  explicit Writer(Address address, const std::atomic<bool>* cancel = nullptr);
  ~Writer();

  // Stores the names and weights of a profile under its start time and labels, making the tables if need be.
  // It counts whole or not at all, and once however often it is pushed. Throws Error.
  void push(const Profile& profile);

  // Deletes what has outlived the store's time to live, on a server too old to do that itself. It does the
  // work once a day. Call it after a push. Throws Error.
  void expire();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// The sum of the slices that the address's query selects. It has no times. Throws Error, which lists what the
// store has if nothing matches.
Profile read(const Address& address, std::vector<std::string>& warnings);

}  // namespace scorch::store
