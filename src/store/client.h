#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "scorch/base/error.h"
#include "scorch/store/address.h"

namespace scorch::store {

// The server has no such table or database.
class NoSuchTable : public Error {
 public:
  using Error::Error;
};

// What the store's logic needs of a server. All throw Error.
class Connection {
 public:
  virtual ~Connection() = default;
  // Returns the answer's bytes. If there are hashes, the statement sees them as the table `wanted`.
  virtual std::string query(const std::string& sql, std::span<const uint64_t> wanted = {}) = 0;
  // The block is in the Native format. It has reached its shards' tables when this returns.
  virtual void insert(const std::string& table, std::string_view block) = 0;
};

// Over HTTP or HTTPS, with the environment's credentials. A request fails after `patience_s` without
// progress.
std::unique_ptr<Connection> connect(const Address& address, long patience_s, const std::atomic<bool>* cancel);

// Any bytes as an SQL string.
std::string sql_string(std::string_view text);

}  // namespace scorch::store
