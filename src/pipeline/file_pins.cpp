#include "file_pins.h"

#include <algorithm>

#include "fileless_code.h"
#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/elf/elf_file.h"
#include "scorch/elf/recorded_binary.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kMostPins = 20'000;  // well within vm.max_map_count
// Copying takes the pipeline's time and the machine's memory. Past these, a file is held where it is.
constexpr uint64_t kLargestCopy = uint64_t{64} << 20, kMostCopiedBytes = uint64_t{256} << 20;
constexpr uint64_t kAlertAfterNewFileNs = 100'000'000;
constexpr uint64_t kAlertAfterMissNs = 30 * kNsPerSecond;

bool is_file_of(const capture::Mapping& mapping, const MappedFile& file) {
  const uint64_t unix_now_ns = now_ns(CLOCK_REALTIME);
  const uint64_t unix_mapped_ns = unix_now_ns - (now_ns() - mapping.time_ns);
  // A date in the future comes from another machine's clock, and tells nothing.
  const bool has_sound_date = file.stamp().modified_ns <= unix_now_ns;
  return as_text(file.bytes()).starts_with("\177ELF") &&
         elf::compare({.build_id = std::string(as_text(mapping.build_id)),
                       .stamp = {.inode = mapping.stamp.inode},
                       .written_by_unix_ns = has_sound_date ? unix_mapped_ns : 0,
                       .path_is_evidence = mapping.stamp.inode != 0},
                      file) == elf::Match::Same;
}

uint64_t resident_file_bytes() {
  const std::string figures = read_file("/proc/self/statm").value_or("");
  const auto pages = split(figures, ' ');
  return pages.size() < 3
             ? 0
             : parse_integer<uint64_t>(pages[2]).value_or(0) * static_cast<uint64_t>(::getpagesize());
}

}  // namespace

// An inode that we hold is not reused, though its content can change.
bool FilePins::Pin::is_still_at_its_inode() const {
  return is_copy ? stamp_at(reached_by) == stamp : !file->was_overwritten_at(reached_by);
}

bool FilePins::Pin::was_at_its_inode(uint64_t time_ns) {
  if (time_ns <= intact_at_ns) return true;
  const uint64_t looked_ns = now_ns();
  if (!is_still_at_its_inode()) return false;
  intact_at_ns = looked_ns;
  return true;
}

FilePins::Key FilePins::key_of(const capture::Mapping& mapping, const Pin& pin) {
  return {std::string(mapping.path), pin.stamp.inode, pin.stamp.modified_ns, pin.build_id};
}

void FilePins::pass(const capture::Record& record, capture::RecordSink& next) {
  if (const auto* mapping = std::get_if<capture::Mapping>(&record)) {
    capture::Mapping pinned = *mapping;
    pin(pinned);
    return next.write(pinned);
  }
  const auto* fork = std::get_if<capture::Fork>(&record);
  const auto* comm = std::get_if<capture::Comm>(&record);
  if ((fork != nullptr && fork->task.pid != fork->parent.pid) || (comm != nullptr && comm->exec)) {
    const std::lock_guard lock(mutex_);
    views_.forget(fork != nullptr ? fork->task.pid : comm->task.pid);
  }
  next.write(record);
}

void FilePins::pin(capture::Mapping& mapping) {
  if (mapping.pid <= 0 || mapping.path == "[vdso]" || mapping.path == "[vsyscall]") return;
  const std::lock_guard lock(mutex_);
  Pin* pin = nullptr;
  if (mapping.path.starts_with('/') && !mapping.path.starts_with("//")) {
    mapping.path = without_deleted_mark(mapping.path);
    pin = find_pinned(mapping);
    if (pin == nullptr && pins_.size() < kMostPins) {
      std::optional<Pin> found = search(mapping);
      if (!found && !base_name(mapping.path).starts_with("jit-") && is_generated_code(mapping)) {
        mapping = {mapping.time_ns, mapping.pid, mapping.start, mapping.length, mapping.start, "//anon"};
        views_.view_of(mapping.pid);
        return;
      }
      if (!found && mapping.path.starts_with("/memfd:")) found = search_memfd(mapping);
      alert_until_ns_ =
          std::max(alert_until_ns_.load(), now_ns() + (found ? kAlertAfterNewFileNs : kAlertAfterMissNs));
      if (found) {
        Key key = key_of(mapping, *found);
        pin = &(pins_[std::move(key)] = std::move(*found));
      }
    }
  }
  if (pin == nullptr) {
    views_.view_of(mapping.pid);  // for its JIT map, which may be read after it has gone
    return;
  }
  pin->last_mapped_ns = now_ns();
  last_build_id_ = pin->build_id;
  mapping.build_id = as_bytes(last_build_id_);
  mapping.stamp = pin->stamp;
}

bool FilePins::expects_new_files() const { return now_ns() < alert_until_ns_; }

FilePins::Pin* FilePins::find_pinned(const capture::Mapping& mapping) {
  const std::string path(mapping.path);
  for (auto at = pins_.lower_bound({path, 0, 0, ""}); at != pins_.end() && std::get<0>(at->first) == path;
       ++at) {
    Pin& pin = at->second;
    if (!mapping.build_id.empty()) {
      if (pin.build_id == as_text(mapping.build_id)) return &pin;
    } else if (pin.stamp.inode == mapping.stamp.inode &&
               views_.root_of(mapping.pid).value_or(pin.root) == pin.root &&
               pin.was_at_its_inode(mapping.time_ns)) {
      return &pin;
    }
  }
  return nullptr;
}

std::optional<FilePins::Pin> FilePins::try_path(const capture::Mapping& mapping, const std::string& path,
                                                const std::shared_ptr<const Root>& root) {
  if (!stamp_at(path)) return std::nullopt;
  Pin pin{.reached_by = (root ? root->path : "") + std::string(mapping.path), .root = root};
  try {
    const MountId mount = mount_of(path);
    pin.file = std::make_shared<const MappedFile>(path);
    if (!is_file_of(mapping, *pin.file)) return std::nullopt;
    pin.stamp = pin.file->stamp();
    pin.build_id = as_text(elf::build_id_of(pin.file->bytes()));
    // Every container that runs a binary reaches it through a root of its own.
    if (const auto held = pins_.find(key_of(mapping, pin));
        held != pins_.end() && held->second.is_copy && held->second.stamp == pin.stamp) {
      pin.file = held->second.file;
      pin.is_copy = true;
      return pin;
    }
    if (views_.is_lasting(mount, root.get()) || pin.stamp.size > kLargestCopy ||
        copied_bytes_ + pin.stamp.size > kMostCopiedBytes)
      return pin;
    pin.file = copy_into_memory(*pin.file);
    pin.is_copy = true;
    copied_bytes_ += pin.stamp.size;
  } catch (const Error&) {
    if (!pin.file) return std::nullopt;
  }
  return pin;
}

std::optional<FilePins::Pin> FilePins::search(const capture::Mapping& mapping) {
  const auto try_root = [&](const std::shared_ptr<const Root>& root) {
    return try_path(mapping, (root ? root->path : "") + std::string(mapping.path), root);
  };
  const auto known_root = views_.root_of(mapping.pid);
  const std::shared_ptr<const Root> root = known_root.value_or(nullptr);
  if (root) {
    // Under systemd, we or the process may have a private copy of the same mounts. Ours are those that we
    // know to last.
    const std::string ours(mapping.path), theirs = root->path + ours;
    const bool is_shared =
        stamp_at(ours) == stamp_at(theirs) && mount_of(ours).first == mount_of(theirs).first;
    if (auto pin = try_path(mapping, is_shared ? ours : theirs, root)) return pin;
  }
  if (auto pin = try_root(nullptr)) return pin;
  const std::string process = formatted("/proc/{}/", mapping.pid);
  const std::string range = formatted("map_files/{:x}-{:x}", mapping.start, mapping.start + mapping.length);
  for (const std::string& link :
       {process + "exe", process + range, process + "root" + std::string(mapping.path)}) {
    if (auto pin = try_path(mapping, link, root)) return pin;
  }
  // A process that has already gone most likely shared a root with one that we did see.
  for (auto other = views_.roots().rbegin(); !known_root && other != views_.roots().rend(); ++other) {
    if (auto pin = try_root(*other)) return pin;
  }
  return std::nullopt;
}

// Only root may follow map_files, and the process may have closed its descriptor.
std::optional<FilePins::Pin> FilePins::search_memfd(const capture::Mapping& mapping) {
  for (const std::string& path : open_memfds(mapping)) {
    if (auto pin = try_path(mapping, path, nullptr)) return pin;
  }
  Pin pin{.file = binary_from_memory(mapping)};
  if (!pin.file) return std::nullopt;
  pin.stamp = pin.file->stamp();
  pin.build_id = as_text(elf::build_id_of(pin.file->bytes()));
  pin.is_copy = true;
  return pin;
}

void FilePins::let_go(uint64_t time_ns) {
  // Reading a few bytes of a binary maps far more around them, and on a busy machine that adds up.
  constexpr uint64_t kSpareResidentBytes = uint64_t{4} << 20;
  const bool has_grown = resident_file_bytes() > resident_after_release_ + kSpareResidentBytes;
  std::vector<std::shared_ptr<const MappedFile>> kept;
  {
    const std::lock_guard lock(mutex_);
    // A resolver shares the files of the processes that still live.
    std::erase_if(pins_, [&](const auto& entry) {
      return entry.second.last_mapped_ns < time_ns && entry.second.file.use_count() == 1;
    });
    views_.forget_ended_before(time_ns);
    copied_bytes_ = 0;
    for (const auto& [key, pin] : pins_) {
      if (has_grown) kept.push_back(pin.file);
      if (pin.is_copy) copied_bytes_ += pin.stamp.size;
    }
  }
  for (const auto& file : kept) file->release_pages();
  if (has_grown) resident_after_release_ = resident_file_bytes();
}

std::shared_ptr<const MappedFile> FilePins::file(const capture::Mapping& mapping) const {
  const std::lock_guard lock(mutex_);
  const auto found = pins_.find(
      Key{mapping.path, mapping.stamp.inode, mapping.stamp.modified_ns, as_text(mapping.build_id)});
  if (found == pins_.end()) return nullptr;
  const Pin& pin = found->second;
  return pin.is_copy || pin.is_still_at_its_inode() ? pin.file : nullptr;
}

std::optional<capture::ProcessView> FilePins::process(int32_t pid) const {
  const std::lock_guard lock(mutex_);
  return views_.view_of(pid);
}

}  // namespace scorch::pipeline
