#include <thread>

#include "scorch/base/clock.h"
#include "scorch/store/store.h"
#include "slice_rows.h"

namespace scorch::store {
namespace {

constexpr long kPushPatienceS = 30;
// Bounds the memory of a recording that runs for weeks. Forgetting only sends some stacks again.
constexpr size_t kMostRememberedHashes = 200'000;

uint16_t today() { return day_of(now_ns(CLOCK_REALTIME) / kNsPerSecond); }

}  // namespace

class Writer::State {
 public:
  State(Address address, const std::atomic<bool>* cancel)
      : address_(std::move(address)), server_(connect(address_, kPushPatienceS, cancel)) {}

  void push(const Profile& profile) {
    try {
      prepare_tables();
      send(profile);
    } catch (...) {
      stored_.clear();
      throw;
    }
  }

  void expire() {
    if (std::exchange(expired_on_, today()) != today()) drop_old_days(*server_, address_, first_kept_day());
  }

 private:
  uint16_t first_kept_day() const {
    return static_cast<uint16_t>(today() - std::min<uint32_t>(days_to_live_, today()));
  }

  // Asked at each push, since the server may have been upgraded or emptied.
  void prepare_tables() {
    constexpr int kAttempts = 5;
    for (int attempt = 1;; ++attempt) {
      try {
        days_to_live_ = check_schema(*server_, address_);
        return;
      } catch (const NoSuchTable&) {
        if (attempt > kAttempts) throw;
        stored_.clear();
      }
      try {
        create_schema(*server_, address_);
      } catch (const Error&) {
        // Another host may be making the same tables.
        if (attempt == kAttempts) throw;
        std::this_thread::sleep_for(std::chrono::milliseconds{100});
      }
    }
  }

  void send(const Profile& profile) {
    const uint64_t start_s = profile.info.start_unix_ns / kNsPerSecond;
    if (start_s > UINT32_MAX) throw Unstorable("its date is beyond those that a store can hold");
    if (day_of(start_s) < first_kept_day())
      throw Unstorable(
          formatted("it is from {}, and the store keeps only {} days", time_text(start_s), days_to_live_));
    const uint16_t week = last_day_of_week(day_of(start_s));
    if (std::exchange(stored_week_, week) != week || stored_.size() > kMostRememberedHashes) stored_.clear();
    const SliceRows rows = rows_of(profile, stored_);
    // The samples go last: until they are in, nothing refers to the rest.
    for (const auto& [table, block] : {std::pair(&kFrames, &rows.frames), std::pair(&kStacks, &rows.stacks),
                                       std::pair(&kSamples, &rows.samples)}) {
      if (!block->empty()) server_->insert(table->name_in(address_), block->bytes());
    }
  }

  const Address address_;
  const std::unique_ptr<Connection> server_;
  uint32_t days_to_live_ = UINT32_MAX;
  uint16_t expired_on_ = 0;
  uint16_t stored_week_ = 0;
  absl::flat_hash_set<uint64_t> stored_;  // stacks and frames that the store has for that week
};

Writer::Writer(Address address, const std::atomic<bool>* cancel)
    : state_(std::make_unique<State>(std::move(address), cancel)) {}
Writer::~Writer() = default;

void Writer::push(const Profile& profile) { state_->push(profile); }
void Writer::expire() { state_->expire(); }

}  // namespace scorch::store
