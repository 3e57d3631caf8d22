#pragma once

#include <optional>
#include <string>

#include "scorch/base/byte_source.h"
#include "scorch/capture/records.h"

namespace scorch::capture {

// Whether a file that starts with these bytes is a capture, of any version.
bool is_capture(Bytes start);

// Gives a capture's records to the sink, on the caller's thread. A file that is cut or damaged is read up
// to its last sound frame, and the result is then a warning. Throws Error if not even the Session is there.
std::optional<std::string> read_capture(ByteSource& source, RecordSink& sink);

}  // namespace scorch::capture
