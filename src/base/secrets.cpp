#include "scorch/base/secrets.h"

#include <algorithm>
#include <cctype>

#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr std::string_view kMask = "REDACTED";
constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kNowhere = std::string::npos;
constexpr int kMostNestedScripts = 4;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; }

// "--db.apiKey2" gives db, api and key.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::vector<std::string> parts;
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(previous) == 0 || (std::islower(previous) != 0 && std::isupper(c) != 0))
        parts.emplace_back();
      parts.back() += static_cast<char>(std::tolower(c));
    }
    previous = c;
  }
  return parts;
}

bool suggests_secret(std::string_view name) {
  const std::vector<std::string> parts = parts_of_name(name);
  // These say where the secret is, or that there is none.
  if (parts.empty() || parts.front() == "no" ||
      is_one_of(parts.back(), {"file", "path", "dir", "stdin", "fd"}))
    return false;
  return std::any_of(parts.begin(), parts.end(), [](std::string_view part) {
    for (const std::string_view ending :
         {"password", "passwords", "passwd", "passphrase", "secret", "secrets", "token", "credential",
          "credentials", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "authorization",
          "storepass", "keypass"}) {
      if (part.ends_with(ending)) return true;
    }
    return is_one_of(
        part, {"pass", "passin", "passout", "passcode", "requirepass", "sshpass", "pwd", "pw", "key", "psk",
               "auth", "masterauth", "bearer", "cookie", "creds", "jwt", "pat", "sig", "signature"});
  });
}

void mask_url_passwords(std::string& word) {
  for (size_t scheme = word.find("://"); scheme != kNowhere; scheme = word.find("://", scheme + 1)) {
    const size_t start = scheme + 3;
    std::string_view url = std::string_view(word).substr(start);
    url = url.substr(0, url.find("://"));
    url = url.substr(0, url.find_first_of(kBlanks));
    const size_t slash = url.find('/'), colon = url.substr(0, slash).find(':');
    // People leave slashes in passwords, but a number before one is a port.
    const bool has_port =
        colon != kNowhere && parse_integer<uint16_t>(url.substr(colon + 1, slash - colon - 1));
    const size_t at = url.substr(0, colon != kNowhere && !has_port ? kNowhere : slash).rfind('@');
    if (at == kNowhere) continue;
    const std::string_view before = std::string_view(word).substr(0, scheme);
    if (colon < at) {
      word.replace(start + colon + 1, at - colon - 1, kMask);
    } else if (before.ends_with("http") || before.ends_with("https")) {
      word.replace(start, at, kMask);  // a token in the user's place
    }
  }
  // Go's MySQL driver: user:password@tcp(host)/database.
  if (const size_t at = word.rfind("@tcp("), colon = word.find(':'); at != kNowhere && colon < at)
    word.replace(colon + 1, at - colon - 1, kMask);
}

// NAME=VALUE, "NAME": "VALUE" and "Name: value", anywhere in the word.
void mask_named_values(std::string& word) {
  for (size_t sign = word.find_first_of("=:"); sign != kNowhere; sign = word.find_first_of("=:", sign + 1)) {
    size_t name_end = sign;
    while (name_end > 0 && std::string_view("\"' ").find(word[name_end - 1]) != kNowhere) --name_end;
    size_t name = name_end;
    while (name > 0 && is_name_character(word[name - 1])) --name;
    if (!suggests_secret(std::string_view(word).substr(name, name_end - name))) continue;
    size_t start = word.find_first_not_of(' ', sign + 1);
    if (start == kNowhere || (word[sign] == ':' && (word[sign + 1] == ':' || word[sign + 1] == '/')))
      continue;
    size_t end = kNowhere;
    if (name > 0 && (word[start] == '"' || word[start] == '\'')) {
      const char quote = word[start++];
      for (end = start; end < word.size() && word[end] != quote;) end += word[end] == '\\' ? 2 : 1;
    } else if (name > 0 && word[name - 1] != '=' && start == sign + 1) {
      end = word.find_first_of(word[sign] == ':' ? "&;@" : "&;", start);  // one setting in a list
    }
    word.replace(start, std::min(end, word.size()) - start, kMask);
    sign = start;
  }
}

// Programs that take a password under an option of one letter.
std::string_view password_letter_of(std::string_view word) {
  const std::string_view program = base_name(word);
  if (program.starts_with("mysql") || program.starts_with("mariadb") || program.starts_with("mongo") ||
      is_one_of(program, {"sshpass", "login"}))
    return "-p";
  return program.starts_with("redis-") ? "-a" : "";
}

// Whether the word after these two is a secret.
bool announces_secret(std::string_view before_last, std::string_view last, int depth) {
  const auto is_secret_header = [&](std::string_view word) {
    return depth == 0 && word.ends_with(':') && suggests_secret(word.substr(word.rfind('=') + 1));
  };
  // perf does not quote the command, so a header falls into words: "Authorization:", "Bearer", the token.
  if (is_secret_header(last)) return true;
  if (is_secret_header(before_last) && is_one_of(lower_case(last), {"bearer", "basic", "token", "apikey"}))
    return true;
  return last.starts_with('-') && std::all_of(last.begin(), last.end(), is_name_character) &&
         suggests_secret(last);
}

std::string mask_script(std::string_view script, int depth);

std::vector<std::string> mask_words(const std::vector<std::string>& words, int depth) {
  std::vector<std::string> masked = words;
  std::string_view letter, last, before_last;
  for (size_t index = 0; index < words.size(); ++index) {
    std::string& word = masked[index];
    const bool is_script = word.find_first_of(kBlanks) != kNowhere;
    const bool is_user =
        is_one_of(last, {"-u", "-U", "--user", "--proxy-user"}) || word.starts_with("--user=");
    if ((announces_secret(before_last, last, depth) || (!letter.empty() && last == letter)) &&
        !word.starts_with("--")) {
      word = kMask;
    } else if (!letter.empty() && word.starts_with(letter) && word != letter) {
      word = std::string(letter).append(kMask);
    } else if (is_user && word.find(':') != kNowhere && word.find("://") == kNowhere) {
      word.replace(word.find(':') + 1, kNowhere, kMask);
    } else if (is_script && last.starts_with('-') && !last.starts_with("--") && last.ends_with('c')) {
      word = mask_script(word, depth + 1);
    } else {
      mask_url_passwords(word);
      mask_named_values(word);
      if (is_script) word = mask_script(word, depth + 1);
    }
    if (const std::string_view found = password_letter_of(words[index]); !found.empty()) letter = found;
    before_last = last;
    last = words[index];
  }
  return masked;
}

// Reads one word as a shell would, and moves `at` past it. A quote that is not closed runs to the end.
std::string take_shell_word(std::string_view script, size_t& at) {
  std::string word;
  for (char quote = 0; at < script.size() && (quote != 0 || kBlanks.find(script[at]) == kNowhere); ++at) {
    const char c = script[at];
    if (c == '\\' && quote != '\'' && at + 1 < script.size()) {
      word += script[++at];
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      word += c;
    }
  }
  return word;
}

std::string mask_script(std::string_view script, int depth) {
  if (depth > kMostNestedScripts) return std::string(kMask);
  std::vector<std::string> words;
  std::vector<std::pair<size_t, size_t>> places;
  for (size_t at = 0; (at = script.find_first_not_of(kBlanks, at)) != kNowhere;) {
    const size_t start = at;
    words.push_back(take_shell_word(script, at));
    places.emplace_back(start, at);
  }
  const std::vector<std::string> masked = mask_words(words, depth);
  std::string result;
  size_t copied = 0;
  for (size_t index = 0; index < words.size(); ++index) {
    if (masked[index] == words[index]) continue;
    result.append(script.substr(copied, places[index].first - copied)).append(shell_word(masked[index]));
    copied = places[index].second;
  }
  return result.append(script.substr(copied));
}

}  // namespace

std::vector<std::string> without_secrets(const std::vector<std::string>& words) {
  return mask_words(words, 0);
}

std::string without_secrets(std::string_view command) {
  // Masking shifts the rest of a word, so an endless command from a damaged file is cut first.
  constexpr size_t kMostBytes = size_t{256} << 10;
  return mask_script(command.substr(0, kMostBytes), 0);
}

}  // namespace scorch
