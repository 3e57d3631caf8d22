#include <algorithm>
#include <cctype>
#include <map>

#include "machine_facts.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/metrics/expression.h"
#include "scorch/perf/generic_events.h"

namespace scorch::metrics {

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : text_(text) {}

  Expression parse() {
    if (text_.size() > kMaxBytes) fail("the formula is longer than {} bytes", kMaxBytes);
    conditional();
    if (peek() != '\0' || at_ < text_.size()) expected("an operator");
    return std::move(result_);
  }

 private:
  using Op = Expression::Op;
  static constexpr size_t kMaxBytes = size_t{1} << 18;
  static constexpr int kMaxDepth = 256;

  struct Infix {
    char sign;
    int precedence;
    Op op;
  };
  static constexpr Infix kInfix[] = {{'|', 1, Op::Or},       {'^', 2, Op::Xor},      {'&', 3, Op::And},
                                     {'<', 4, Op::Less},     {'>', 4, Op::Greater},  {'+', 5, Op::Add},
                                     {'-', 5, Op::Subtract}, {'*', 6, Op::Multiply}, {'/', 6, Op::Divide},
                                     {'%', 6, Op::Modulo}};

  static bool is_name_char(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view{"_.:@?"}.find(c) != std::string_view::npos;
  }

  // The next character that is not a space.
  char peek() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }
  bool accept(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }
  void require(char c) {
    if (!accept(c)) expected(formatted("'{}'", c));
  }
  bool accept_word(std::string_view word) {
    peek();
    if (text_.substr(at_, name_end(at_) - at_) != word) return false;
    at_ += word.size();
    return true;
  }
  [[noreturn]] void expected(std::string_view what) {
    peek();
    fail(
        "position {}: expected {}, found {}", at_ + 1, what,
        at_ == text_.size() ? "the end of the formula" : formatted("'{}'", printable(text_.substr(at_, 20))));
  }

  size_t name_end(size_t end) const {
    while (end < text_.size()) {
      if (text_[end] == '\\' && end + 1 < text_.size()) {
        ++end;
      } else if (!is_name_char(text_[end])) {
        break;
      }
      ++end;
    }
    return end;
  }

  // perf wants "task\-clock", but nobody means "task minus clock" by leaving the backslash out.
  size_t generic_name_end() const {
    constexpr int kMaxDashes = 4;
    size_t best = name_end(at_);
    size_t end = best;
    for (int dashes = 0; dashes < kMaxDashes && end < text_.size() && text_[end] == '-'; ++dashes) {
      end = name_end(end + 1);
      const std::string_view name = text_.substr(at_, end - at_);
      if (perf::find_generic_event(lower_case(name.substr(0, name.find(':'))))) best = end;
    }
    return best;
  }

  static std::string unescaped(std::string_view text) {
    std::string name;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      name += text[i] == '@' ? '/' : text[i];
    }
    return name;
  }

  std::string name() {
    peek();
    const size_t end = generic_name_end();
    if (end == at_) expected("a number, a name or '('");
    std::string text = unescaped(text_.substr(at_, end - at_));
    // ? numbers the instances of a metric, and x86-64 and aarch64 have one.
    std::replace(text.begin(), text.end(), '?', '0');
    at_ = end;
    return text;
  }

  uint32_t add(Expression::Node node) {
    result_.nodes_.push_back(node);
    return static_cast<uint32_t>(result_.nodes_.size() - 1);
  }
  uint32_t add(Symbol symbol) {
    const auto [entry, is_new] = symbol_ids_.try_emplace({symbol.kind, symbol.text}, result_.symbols_.size());
    if (is_new) result_.symbols_.push_back(std::move(symbol));
    return add({.op = Op::Symbol, .left = entry->second});
  }

  uint32_t conditional() {
    if (++depth_ > kMaxDepth) fail("position {}: the formula nests more than {} deep", at_ + 1, kMaxDepth);
    uint32_t value = infix(1);
    if (accept_word("if")) {
      const uint32_t condition = infix(1);
      if (!accept_word("else")) expected("'else'");
      const uint32_t otherwise = conditional();
      value = add({.op = Op::If, .left = value, .right = otherwise, .condition = condition});
    }
    --depth_;
    return value;
  }

  uint32_t infix(int lowest_precedence) {
    uint32_t left = signed_operand();
    while (true) {
      const char sign = peek();
      const Infix* found =
          std::find_if(std::begin(kInfix), std::end(kInfix), [&](Infix each) { return each.sign == sign; });
      if (found == std::end(kInfix) || found->precedence < lowest_precedence) return left;
      ++at_;
      const uint32_t right = infix(found->precedence + 1);
      left = add({.op = found->op, .left = left, .right = right});
    }
  }

  uint32_t signed_operand() {
    bool negative = false;
    while (accept('-')) negative = !negative;
    const uint32_t value = operand();
    return negative ? add({.op = Op::Negate, .left = value}) : value;
  }

  uint32_t operand() {
    if (accept('(')) {
      const uint32_t value = conditional();
      require(')');
      return value;
    }
    if (peek() == '#') return literal();
    if (const auto value = number()) return add({.number = *value});
    const size_t start = at_;
    std::string word = name();
    if (word == "if" || word == "else") {
      at_ = start;
      expected("a number, a name or '('");
    }
    if (!accept('(')) return add(Symbol{Symbol::Kind::Name, std::move(word)});
    const uint32_t value = arguments(word, start);
    require(')');
    return value;
  }

  // A name may start with a digit, so whichever reading is longer wins.
  std::optional<double> number() {
    if (std::isdigit(static_cast<unsigned char>(peek())) == 0 && peek() != '.') return std::nullopt;
    const bool hex = text_.substr(at_, 2) == "0x";
    double value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + at_ + (hex ? 2 : 0), text_.data() + text_.size(), value,
                        hex ? std::chars_format::hex : std::chars_format::general);
    const auto end_at = static_cast<size_t>(end - text_.data());
    if (error == std::errc::invalid_argument || end_at < name_end(at_)) return std::nullopt;
    if (error != std::errc{}) expected("a number in the range of a double");
    at_ = end_at;
    return value;
  }

  uint32_t literal() {
    const size_t end = name_end(at_ + 1);
    std::string word = lower_case(text_.substr(at_ + 1, end - at_ - 1));
    if (!is_literal(word)) expected("a literal such as #smt_on or #num_cpus");
    at_ = end;
    return add(Symbol{Symbol::Kind::Literal, std::move(word)});
  }

  uint32_t arguments(const std::string& function, size_t start) {
    if (function == "source_count") return add(Symbol{Symbol::Kind::SourceCount, name()});
    if (function == "has_event") return add(Symbol{Symbol::Kind::HasEvent, name()});
    if (function == "strcmp_cpuid_str") return add(Symbol{Symbol::Kind::CpuId, cpu_pattern()});
    if (function != "min" && function != "max" && function != "d_ratio") {
      at_ = start;
      expected("min, max, d_ratio, source_count, has_event or strcmp_cpuid_str");
    }
    const uint32_t left = conditional();
    require(',');
    const uint32_t right = conditional();
    return add({.op = function == "min"   ? Op::Min
                      : function == "max" ? Op::Max
                                          : Op::Ratio,
                .left = left,
                .right = right});
  }

  // A regular expression, which may have brackets of its own.
  std::string cpu_pattern() {
    const size_t start = at_;
    for (int open = 0; at_ < text_.size() && (open > 0 || text_[at_] != ')'); ++at_)
      open += text_[at_] == '(' ? 1 : text_[at_] == ')' ? -1 : 0;
    return unescaped(trim(text_.substr(start, at_ - start)));
  }

  std::string_view text_;
  size_t at_ = 0;
  int depth_ = 0;
  Expression result_;
  std::map<std::pair<Symbol::Kind, std::string>, uint32_t> symbol_ids_;
};

Expression Expression::parse(std::string_view text) { return ExpressionParser{text}.parse(); }

}  // namespace scorch::metrics
