#include "debug_info.h"

#include <absl/container/flat_hash_set.h>
#include <dwarf.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>

#include "die_names.h"
#include "dwarf_handle.h"
#include "scorch/base/parallel.h"
#include "split_dwarf.h"

namespace scorch::unwind {
namespace {

struct Query {
  uint64_t address = 0;
  InlineChain* chain = nullptr;
  SourceFrame* callee = nullptr;  // if wanted
};
using Queries = std::vector<Query>;  // by address

// Linkers leave the entries of discarded code at address 0 or 1, where they would overlap real code.
bool is_live_code(uint64_t start, uint64_t end) { return start > 1 && start < end; }

template <class Visit>
void for_each_range(Dwarf_Die* die, Visit visit) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
    if (is_live_code(start, end)) visit(start, end);
  }
}

// The queries in the entry's code that have come as far as `level` frames.
Queries queries_in(Dwarf_Die* die, const Queries& queries, size_t level) {
  Queries inside;
  for_each_range(die, [&](uint64_t start, uint64_t end) {
    auto next = std::partition_point(queries.begin(), queries.end(),
                                     [&](const Query& query) { return query.address < start; });
    for (; next != queries.end() && next->address < end; ++next) {
      if (next->chain->size() == level) inside.push_back(*next);
    }
  });
  std::sort(inside.begin(), inside.end(),
            [](const Query& a, const Query& b) { return a.address < b.address; });
  inside.erase(std::unique(inside.begin(), inside.end(),
                           [](const Query& a, const Query& b) { return a.chain == b.chain; }),
               inside.end());
  return inside;
}

uint64_t number_of(Dwarf_Die* die, unsigned attribute_name, uint64_t otherwise) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(die, attribute_name, &attribute), &value) == 0 ? value : otherwise;
}

elf::ElfFile plain_dwarf(const elf::ElfFile& file) {
  return elf::with_plain_dwarf(file, {"info", "abbrev", "str", "line", "line_str", "str_offsets", "addr",
                                      "aranges", "ranges", "rnglists", "types"});
}

}  // namespace

class DebugInfo::Reader {
 public:
  Reader(const elf::ElfFile& file, const std::optional<elf::ElfFile>& dwz, SplitDwarf& split)
      : dwarf_(file), split_(split) {
    if (dwz) dwarf_setalt(dwarf_.get(), dwz_.emplace(*dwz).get());
  }

  Dwarf* dwarf() const { return dwarf_.get(); }
  const std::string& problem() const { return problem_; }

  void answer(uint64_t unit_offset, const Queries& queries) {
    if (dwarf_offdie(dwarf(), unit_offset, &unit_) == nullptr) return;
    Dwarf_Attribute attribute;
    build_folder_ = dwarf_formstring(dwarf_attr(&unit_, DW_AT_comp_dir, &attribute));
    if (dwarf_getsrcfiles(&unit_, &files_, nullptr) != 0) {
      files_ = nullptr;
      if (dwarf_hasattr(&unit_, DW_AT_stmt_list) != 0)
        problem_ = formatted("a line table is corrupt: {}", dwarf_errmsg(-1));
    }
    Dwarf_Die root = entries_of_unit();
    unanswered_ = queries.size();
    find_functions(&root, queries, false, 0);
    if (unanswered_ > 0) find_functions(&root, queries, true, 0);
    for (const Query& query : queries) {
      Dwarf_Line* line = dwarf_getsrc_die(&unit_, query.address);
      int number = 0;
      if (line == nullptr || dwarf_lineno(line, &number) != 0) continue;
      SourceFrame& innermost = query.chain->empty() ? query.chain->emplace_back() : query.chain->back();
      innermost.file = full_path(dwarf_linesrc(line, nullptr, nullptr));
      innermost.line = static_cast<uint32_t>(number);
    }
  }

 private:
  static constexpr int kMaxDepth = 256;

  // With split DWARF, the unit is a skeleton and its entries are in a .dwo or .dwp file.
  Dwarf_Die entries_of_unit() {
    uint8_t type = 0;
    dwarf_cu_info(unit_.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (type != DW_UT_skeleton) return unit_;
    const auto [entry, is_new] = split_units_.try_emplace(unit_.addr);
    if (is_new) entry->second = split_.entries_of(unit_, split_files_);
    if (!entry->second) {
      problem_ =
          "a .dwo file is missing or has changed, so inlined frames are not shown; keep it where it was "
          "built, "
          "or put it or a .dwp file beside the binary";
    }
    return entry->second.value_or(unit_);
  }

  // Functions are nearly always at namespace level. Members of local classes need the slow, full search.
  void find_functions(Dwarf_Die* scope, const Queries& queries, bool everywhere, int depth) {
    Dwarf_Die child;
    int status = depth < kMaxDepth ? dwarf_child(scope, &child) : 1;
    for (; status == 0 && unanswered_ > 0; status = dwarf_siblingof(&child, &child)) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_subprogram &&
          (dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0)) {
        const Queries inside = queries_in(&child, queries, 0);
        unanswered_ -= inside.size();
        enter(&child, inside, 0, depth);
      }
      if (everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module)
        find_functions(&child, queries, everywhere, depth + 1);
    }
    if (status < 0) problem_ = formatted("its debug info is corrupt: {}", dwarf_errmsg(-1));
  }

  void enter(Dwarf_Die* function, const Queries& queries, size_t level, int depth) {
    if (queries.empty()) return;
    const DieNames::Name& name = names_.of_function(function);
    const std::string_view call_file =
        level == 0 ? ""
                   : full_path(dwarf_filesrc(files_, number_of(function, DW_AT_call_file, UINT64_MAX),
                                             nullptr, nullptr));
    const auto call_line = static_cast<uint32_t>(number_of(function, DW_AT_call_line, 0));
    const std::string_view defined_in = home_if_local(function);
    for (const Query& query : queries) {
      if (level > 0) {
        query.chain->back().file = call_file;
        query.chain->back().line = call_line;
      }
      query.chain->push_back({.function = name.text,
                              .is_symbol = name.is_symbol,
                              .outranks_symbol = name.outranks_symbol,
                              .defined_in = defined_in});
    }
    find_inlined(function, queries, level + 1, depth + 1);
  }

  void find_inlined(Dwarf_Die* scope, const Queries& queries, size_t level, int depth) {
    Dwarf_Die child;
    for (bool more = depth < kMaxDepth && dwarf_child(scope, &child) == 0; more;
         more = dwarf_siblingof(&child, &child) == 0) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_inlined_subroutine) {
        enter(&child, queries_in(&child, queries, level), level, depth);
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
        find_inlined(&child, queries, level, depth + 1);
      } else if (queries.front().callee != nullptr &&
                 (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)) {
        note_callee(&child, tag == DW_TAG_call_site, queries);
      }
    }
  }

  void note_callee(Dwarf_Die* call, bool is_standard, const Queries& queries) {
    Dwarf_Attribute attribute;
    Dwarf_Addr return_address = 0;
    Dwarf_Die callee;
    dwarf_formaddr(dwarf_attr(call, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &attribute),
                   &return_address);
    for (const Query& query : queries) {
      if (query.address + 1 != return_address ||
          dwarf_formref_die(
              dwarf_attr(call, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, &attribute),
              &callee) == nullptr)
        continue;
      const DieNames::Name& name = names_.of_function(&callee);
      *query.callee = {
          .function = name.text, .is_symbol = name.is_symbol, .defined_in = home_if_local(&callee)};
    }
  }

  // Each unit has its own path to a header, so paths are made to agree.
  std::string_view home_if_local(Dwarf_Die* function) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_hasattr_integrate(function, DW_AT_external) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &number) != 0)
      return {};
    const char* file = attribute.cu == function->cu ? dwarf_filesrc(files_, number, nullptr, nullptr)
                                                    : dwarf_decl_file(function);
    if (file == nullptr) return {};
    std::string& home = homes_[file];
    if (home.empty()) home = std::filesystem::path(full_path(file)).lexically_normal().string();
    return home;
  }

  std::string_view full_path(const char* file) {
    if (file == nullptr) return {};
    if (file[0] == '/' || build_folder_ == nullptr || build_folder_[0] != '/') return file;
    std::string& path = paths_[file];
    if (path.empty())
      path = formatted("{}/{}", build_folder_, std::string_view(file).starts_with("./") ? file + 2 : file);
    return path;
  }

  std::optional<DwarfHandle> dwz_;
  DwarfHandle dwarf_;
  SplitDwarf& split_;
  std::deque<DwarfHandle> split_files_;
  std::unordered_map<const void*, std::optional<Dwarf_Die>> split_units_;
  DieNames names_;
  std::unordered_map<const char*, std::string> paths_, homes_;
  std::string problem_;

  // Of the unit being read.
  Dwarf_Die unit_{};
  Dwarf_Files* files_ = nullptr;
  const char* build_folder_ = nullptr;
  size_t unanswered_ = 0;
};

DebugInfo::DebugInfo(const elf::ElfFile& file, const std::string& path, const elf::SearchPaths& search)
    : file_(plain_dwarf(file)), split_(std::make_unique<SplitDwarf>(file_, path, search)) {
  if (const auto dwz = elf::find_dwz_file(file, path, search)) dwz_ = plain_dwarf(*dwz);
  Dwarf* dwarf = readers_.emplace_back(std::make_unique<Reader>(file_, dwz_, *split_))->dwarf();
  // Asking a unit for its ranges takes parsing its abbreviations, so those that .debug_aranges lists are
  // spared it. clang lists none.
  absl::flat_hash_set<uint64_t> listed;
  Dwarf_Aranges* table = nullptr;
  size_t count = 0;
  if (dwarf_getaranges(dwarf, &table, &count) != 0) count = 0;
  for (size_t i = 0; i < count; ++i) {
    UnitRange range{};
    dwarf_getarangeinfo(dwarf_onearange(table, i), &range.start, &range.end, &range.unit);
    range.end += range.start;
    if (is_live_code(range.start, range.end)) ranges_.push_back(range);
    listed.insert(range.unit);
  }
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  int status = 0;
  while ((status = dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr)) == 0) {
    if (die.addr == nullptr || listed.contains(dwarf_dieoffset(&die))) continue;
    for_each_range(&die, [&](uint64_t start, uint64_t end) {
      ranges_.push_back({start, end, dwarf_dieoffset(&die)});
    });
  }
  if (ranges_.empty()) fail("{}", status < 0 ? dwarf_errmsg(-1) : "it describes no code");
}

DebugInfo::~DebugInfo() = default;

std::vector<InlineChain> DebugInfo::name(std::span<const uint64_t> addresses,
                                         std::span<SourceFrame> callees) {
  std::vector<InlineChain> chains(addresses.size());
  std::vector<const UnitRange*> homes(addresses.size());
  for (const UnitRange& range : ranges_) {
    auto index = static_cast<size_t>(std::lower_bound(addresses.begin(), addresses.end(), range.start) -
                                     addresses.begin());
    // Every unit that has a copy of an inline function claims the one that was kept, which is the first's.
    for (; index < addresses.size() && addresses[index] < range.end; ++index) {
      if (homes[index] == nullptr || range.unit < homes[index]->unit) homes[index] = &range;
    }
  }
  std::map<uint64_t, Queries> by_unit;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (homes[i] != nullptr)
      by_unit[homes[i]->unit].push_back({addresses[i], &chains[i], callees.empty() ? nullptr : &callees[i]});
  }
  const std::vector<std::pair<uint64_t, Queries>> jobs(std::make_move_iterator(by_unit.begin()),
                                                       std::make_move_iterator(by_unit.end()));

  constexpr size_t kMaxReaders = 8;
  constexpr size_t kUnitsPerReader = 3;
  const size_t reader_count = std::min({worker_count(), kMaxReaders, jobs.size() / kUnitsPerReader + 1});
  while (readers_.size() < reader_count) readers_.push_back(std::make_unique<Reader>(file_, dwz_, *split_));
  std::atomic<size_t> next{0};
  parallel_for(reader_count, [&](size_t reader) {
    for (size_t job; (job = next++) < jobs.size();)
      readers_[reader]->answer(jobs[job].first, jobs[job].second);
  });
  return chains;
}

void DebugInfo::release_pages() const {
  file_.release_pages();
  if (dwz_) dwz_->release_pages();
}

void DebugInfo::forget_units() { readers_.clear(); }

std::string DebugInfo::problem() const {
  for (const auto& reader : readers_) {
    if (!reader->problem().empty()) return reader->problem();
  }
  return {};
}

}  // namespace scorch::unwind
