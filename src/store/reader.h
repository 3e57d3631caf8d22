#pragma once

#include "client.h"
#include "scorch/profile/profile.h"

namespace scorch::store {

// store::read, over any connection. The server's answers are not trusted.
Profile read_from(Connection& server, const Address& address, std::vector<std::string>& warnings);

// The query as a condition on the table of samples.
std::string condition_for(const Query& query);
// "service=web since 2026-03-01T14:30:00+00:00"; empty for a query of everything.
std::string describe(const Query& query);

// Fails with the labels and times that the store does have.
[[noreturn]] void fail_with_listing(Connection& server, const Address& address);

}  // namespace scorch::store
