#include "client.h"

#include <absl/strings/str_replace.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include <cstdlib>

#include "scorch/base/bytes.h"
#include "scorch/base/environment.h"
#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::store {
namespace {

constexpr long kConnectPatienceS = 10;
constexpr size_t kLargestAnswer = size_t{2} << 30;

// libcurl brings in thirty libraries, which would slow the start of every command.
void* curl_function([[maybe_unused]] const char* name) {
#if SCORCH_STATIC
  fail("the static build cannot reach a store\ninstall scorch's Debian package, or build it from source");
#else
  static void* const library = ::dlopen("libcurl.so.4", RTLD_LAZY);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr)
    fail("a store is reached through libcurl.so.4, which cannot be loaded\ninstall libcurl4");
  return function;
#endif
}
#define CURL_FUNCTION(name) reinterpret_cast<decltype(&(name))>(curl_function(#name))

std::string escaped(std::string_view text, std::string_view before_hex) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    result += std::isalnum(byte) != 0 ? std::string(1, c) : formatted("{}{:02X}", before_hex, byte);
  }
  return result;
}

std::string find_password() {
  const std::string path = environment_value("CLICKHOUSE_PASSWORD_FILE");
  if (path.empty()) return environment_value("CLICKHOUSE_PASSWORD");
  const std::optional<std::string> content = read_file(path);
  if (!content) fail_errno("cannot read the file that CLICKHOUSE_PASSWORD_FILE names");
  const std::string_view text = without_byte_order_mark(*content);
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

class HttpConnection final : public Connection {
 public:
  HttpConnection(const Address& address, long patience_s, const std::atomic<bool>* cancel)
      : url_(formatted("{}://{}/", address.tls ? "https" : "http", address.server)),
        password_(find_password()) {
    if (!curl_) fail("libcurl did not start");
    const std::string user = environment_value("CLICKHOUSE_USER");
    if (!user.empty() || !password_.empty()) {
      set(CURLOPT_USERNAME, user.empty() ? "default" : user.c_str());
      set(CURLOPT_PASSWORD, password_.c_str());
    }
    if (const std::string authorities = environment_value("SSL_CERT_FILE"); !authorities.empty())
      set(CURLOPT_CAINFO, authorities.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectPatienceS);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, patience_s);
    set(CURLOPT_ERRORBUFFER, curl_error_);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_WRITEDATA, &answer_);
    set(CURLOPT_WRITEFUNCTION, &HttpConnection::receive);
    set(CURLOPT_NOPROGRESS, cancel != nullptr ? 0L : 1L);
    set(CURLOPT_XFERINFODATA, cancel);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return *static_cast<const std::atomic<bool>*>(flag) ? 1 : 0;
        });
  }

  std::string query(const std::string& sql, std::span<const uint64_t> wanted) override {
    // Unless the server holds its answer back, an error can come in the middle of one that began as a
    // success.
    const std::string parameters = "wait_end_of_query=1";
    if (wanted.empty()) return post(parameters, sql);
    const std::unique_ptr<curl_mime, decltype(&curl_mime_free)> form{
        CURL_FUNCTION(curl_mime_init)(curl_.get()), CURL_FUNCTION(curl_mime_free)};
    curl_mimepart* part = CURL_FUNCTION(curl_mime_addpart)(form.get());
    CURL_FUNCTION(curl_mime_name)(part, "wanted");
    CURL_FUNCTION(curl_mime_filename)(part, "wanted");
    CURL_FUNCTION(curl_mime_data)(part, as_text(std::as_bytes(wanted)).data(), wanted.size_bytes());
    set(CURLOPT_MIMEPOST, form.get());
    return perform(formatted("{}&wanted_structure=hash+UInt64&wanted_format=RowBinary&query={}", parameters,
                             escaped(sql, "%")));
  }

  void insert(const std::string& table, std::string_view block) override {
    const std::string sql = formatted("INSERT INTO {} FORMAT Native", table);
    // Whatever else listens on the port may say OK as well, but it is not so silent.
    if (!post("insert_distributed_sync=1&query=" + escaped(sql, "%"), block).empty()) fail_as_stranger();
  }

 private:
  static size_t receive(char* data, size_t, size_t size, void* into) noexcept {
    auto& answer = *static_cast<std::string*>(into);
    try {
      if (answer.size() + size > kLargestAnswer) return 0;
      answer.append(data, size);
    } catch (const std::bad_alloc&) {
      return 0;
    }
    return size;
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    CURL_FUNCTION(curl_easy_setopt)(curl_.get(), option, value);
  }

  std::string post(const std::string& parameters, std::string_view body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set(CURLOPT_POSTFIELDS, body.data());
    return perform(parameters);
  }

  std::string perform(const std::string& parameters) {
    answer_.clear();
    curl_error_[0] = '\0';
    set(CURLOPT_URL, formatted("{}?{}", url_, parameters).c_str());
    const CURLcode result = CURL_FUNCTION(curl_easy_perform)(curl_.get());
    long status = 0;
    CURL_FUNCTION(curl_easy_getinfo)(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (result != CURLE_OK) fail_to_reach(result);
    if (status != 200) fail_as_refused(status);
    return std::exchange(answer_, {});
  }

  [[noreturn]] void fail_to_reach(CURLcode result) const {
    if (result == CURLE_WRITE_ERROR)
      fail("the answer is over the limit of {}, or memory ran out\nask for less with --where and --since",
           size_text(kLargestAnswer));
    const char* remedy = "check that the server runs, and that the port is its HTTP port, usually 8123";
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
      remedy =
          "use the name in the server's certificate, and put its authority's certificate in SSL_CERT_FILE";
    if (result == CURLE_SSL_CONNECT_ERROR)
      remedy = "clickhouses:// needs the server's HTTPS port, usually 8443";
    fail("{}\n{}",
         printable(curl_error_[0] != '\0' ? curl_error_ : CURL_FUNCTION(curl_easy_strerror)(result)), remedy);
  }

  [[noreturn]] static void fail_as_stranger() {
    fail("what answers there is not ClickHouse\ngive the server's HTTP port, usually 8123");
  }

  [[noreturn]] void fail_as_refused(long status) const {
    constexpr size_t kShownBytes = 400;
    constexpr int kUnknownTable = 60, kUnknownDatabase = 81, kFirstLoginError = 192, kLastLoginError = 195,
                  kLoginFailed = 516;
    const std::string whole =
        password_.empty() ? answer_ : absl::StrReplaceAll(answer_, {{password_, "REDACTED"}});
    std::string_view text = trim(whole);
    text = text.substr(0, std::min({text.find_first_of("\r\n"), text.find(", e.what()"), kShownBytes}));
    const int code =
        answer_.starts_with("Code: ") ? static_cast<int>(std::strtol(&answer_[6], nullptr, 10)) : 0;
    if (const size_t at = text.find("Exception: "); at != std::string_view::npos)
      text.remove_prefix(text.find(' ', at) + 1);
    if (code == kUnknownTable || code == kUnknownDatabase) throw NoSuchTable(printable(text));
    if (status == 401 || code == kLoginFailed || (code >= kFirstLoginError && code <= kLastLoginError))
      fail(
          "the server refused the login: {}\nset CLICKHOUSE_USER, and CLICKHOUSE_PASSWORD or "
          "CLICKHOUSE_PASSWORD_FILE",
          printable(text));
    fail("the server answered {}: {}", status, printable(text));
  }

  const std::string url_;
  const std::string password_;
  // Without this, curl waits a second for leave to send a large body.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{
      CURL_FUNCTION(curl_slist_append)(nullptr, "Expect:"), CURL_FUNCTION(curl_slist_free_all)};
  std::string answer_;
  char curl_error_[CURL_ERROR_SIZE] = {};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{CURL_FUNCTION(curl_easy_init)(),
                                                                  CURL_FUNCTION(curl_easy_cleanup)};
};

}  // namespace

std::unique_ptr<Connection> connect(const Address& address, long patience_s,
                                    const std::atomic<bool>* cancel) {
  return std::make_unique<HttpConnection>(address, patience_s, cancel);
}

std::string sql_string(std::string_view text) { return "'" + escaped(text, "\\x") + "'"; }

}  // namespace scorch::store
