#include <algorithm>

#include "event_lookup.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch::perf {
namespace {

constexpr size_t kMaxEvents = 4096;
constexpr size_t kMaxEventBytes = 1024;
constexpr std::string_view kModifiers = "ukhpPGHIDWSeUKgidwsE";

bool is_modifiers(std::string_view text) { return text.find_first_not_of(kModifiers) == text.npos; }

bool has_any(std::string_view modifiers, std::string_view letters) {
  return modifiers.find_first_of(letters) != modifiers.npos;
}

std::string_view checked_modifiers(std::string_view text, std::string_view item) {
  if (text.starts_with(':')) text.remove_prefix(1);
  if (is_modifiers(text) && std::count(text.begin(), text.end(), 'p') <= 3) return text;
  throw UsageError(formatted(
      "'{}' in '{}' is not a list of modifiers\nthey are u, k, h, p, pp, ppp, P, G, H, I, D, e and W", text,
      item));
}

void apply_modifiers(Event& event, std::string_view modifiers) {
  event.modes_chosen = has_any(modifiers, "ukhUK");
  event.most_precise = has_any(modifiers, "P");
  const auto precision = std::min<ptrdiff_t>(std::count(modifiers.begin(), modifiers.end(), 'p'), 3);
  for (Encoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    attr.exclude_user = event.modes_chosen && !has_any(modifiers, "uU");
    attr.exclude_kernel = event.modes_chosen && !has_any(modifiers, "kK");
    attr.exclude_hv = event.modes_chosen && !has_any(modifiers, "h");
    attr.exclude_host = has_any(modifiers, "Gg") && !has_any(modifiers, "H");
    attr.exclude_guest = has_any(modifiers, "H") && !has_any(modifiers, "Gg");
    attr.exclude_idle = has_any(modifiers, "Ii");
    attr.pinned = has_any(modifiers, "Dd");
    attr.exclusive = has_any(modifiers, "eE");
    attr.precise_ip = event.most_precise ? 3 : static_cast<uint64_t>(precision);
  }
}

// Splits at the commas that are outside braces and slashes, and drops empty items.
std::vector<std::string_view> list_items(std::string_view text) {
  std::vector<std::string_view> items;
  bool in_group = false, in_terms = false;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : ',';
    if (c == '/') in_terms = !in_terms;
    if (in_terms) continue;
    if (c == '{' || c == '}') {
      if (in_group == (c == '{'))
        throw UsageError(
            formatted("unexpected {} at character {} of '{}'\na group is {{a,b}}, and groups do not nest", c,
                      i + 1, text));
      in_group = c == '{';
    } else if (c == ',' && !in_group) {
      if (const auto item = trim(text.substr(start, i - start)); !item.empty()) items.push_back(item);
      start = i + 1;
    }
  }
  if (in_terms || in_group)
    throw UsageError(formatted("'{}' lacks a closing {}", text, in_terms ? '/' : '}'));
  return items;
}

class ListParser {
 public:
  ListParser(Pmus& pmus, ModelEvents* model, bool tolerant = false)
      : lookup_(pmus, model), tolerant_(tolerant) {}

  std::vector<EventGroup> parse(std::string_view text) {
    std::vector<EventGroup> groups;
    for (const std::string_view item : list_items(text)) {
      if (item.starts_with('{')) {
        groups.push_back(group(item));
        continue;
      }
      for (Event& event : events(item, "").events) groups.push_back({{std::move(event)}});
    }
    if (groups.empty()) throw UsageError("the list of events is empty\nsee: scorch list");
    return groups;
  }

 private:
  EventGroup group(std::string_view item) {
    const size_t close = item.find('}');
    const std::string_view modifiers = checked_modifiers(trim(item.substr(close + 1)), item);
    EventGroup result;
    for (const std::string_view member : list_items(item.substr(1, close - 1))) {
      EventGroup part = events(member, modifiers);
      result.weak |= part.weak;
      std::move(part.events.begin(), part.events.end(), std::back_inserter(result.events));
    }
    if (result.events.empty()) throw UsageError(formatted("the group '{}' is empty", item));
    return result;
  }

  // One event, or the tracepoints that a wildcard matches.
  EventGroup events(std::string_view item, std::string_view group_modifiers) {
    if (item.size() > kMaxEventBytes)
      throw UsageError(
          formatted("the event '{}...' is longer than {} bytes", item.substr(0, 40), kMaxEventBytes));
    std::string_view own;
    EventGroup result{look_up(item, own)};
    const std::string modifiers = formatted("{}{}", checked_modifiers(own, item), group_modifiers);
    for (Event& event : result.events) {
      if (event.name.empty()) {
        event.name = item;
      } else if (item.find('/') == item.npos) {
        event.name += own;
      }
      apply_modifiers(event, modifiers);
    }
    result.weak = has_any(modifiers, "Ww");
    if ((count_ += result.events.size()) > kMaxEvents)
      throw UsageError(formatted("the list has more than {} events", kMaxEvents));
    return result;
  }

  std::vector<Event> look_up(std::string_view item, std::string_view& modifiers) {
    if (const size_t open = item.find('/'); open != item.npos) {
      const size_t close = item.find('/', open + 1);
      modifiers = item.substr(close + 1);
      return {lookup_.with_terms(trim(item.substr(0, open)), item.substr(open + 1, close - open - 1))};
    }
    const size_t colon = std::min(item.find(':'), item.size());
    const std::string_view name = item.substr(0, colon);
    modifiers = item.substr(colon);
    // A colon leads to modifiers, or to the second half of a tracepoint.
    const bool may_be_tracepoint = modifiers.size() > 1 && !is_modifiers(modifiers.substr(1)) &&
                                   name.find('.') == name.npos && !find_generic_event(lower_case(name));
    if (may_be_tracepoint) {
      const size_t end = std::min(item.find(':', colon + 1), item.size());
      modifiers = item.substr(end);
      return lookup_.tracepoints(name, item.substr(colon + 1, end - colon - 1));
    }
    if (auto event = lookup_.named(name)) return {std::move(*event)};
    if (tolerant_) return {{.unsupported = "no definition of it is loaded; see --definitions"}};
    lookup_.reject(name);
  }

  EventLookup lookup_;
  bool tolerant_;
  size_t count_ = 0;
};

}  // namespace

std::vector<EventGroup> parse_events(std::string_view text, ModelEvents* model, Pmus& pmus) {
  return ListParser{pmus, model}.parse(text);
}

Event parse_event(std::string_view text, ModelEvents* model, Pmus& pmus) {
  std::vector<EventGroup> groups = ListParser{pmus, model, true}.parse(text);
  if (groups.size() > 1 || groups[0].events.size() > 1)
    throw UsageError(formatted("'{}' is more than one event", text));
  return std::move(groups[0].events[0]);
}

std::vector<EventGroup> parse_events(std::string_view text, ModelEvents* model) {
  Pmus pmus;
  return parse_events(text, model, pmus);
}

}  // namespace scorch::perf
