#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <exception>

#include <fmt/core.h>

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/url.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/component.hpp>

#include "frameworks/storage/params.hpp"

namespace tenon::storage::http {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

constexpr long transfer_buffer = 256L << 10U;
constexpr std::chrono::seconds longest_lookup(1);  // Past that, the resolver is waiting for its own socket.
constexpr curl_off_t least_progress = 64L << 10U;

bool is_about_trust(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}

bool is_transient(CURLcode code) {
  constexpr std::array transient{CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_CONNECT,
                                 CURLE_OPERATION_TIMEDOUT,   CURLE_SSL_CONNECT_ERROR,     CURLE_SEND_ERROR,
                                 CURLE_RECV_ERROR,           CURLE_GOT_NOTHING,           CURLE_PARTIAL_FILE};
  return std::ranges::count(transient, code) != 0;
}

/// A libcurl that was built for another distribution, as the wheel's is, looks in the wrong place. Empty if it does
/// not.
std::string system_ca_file() {
  const auto exists = [](const char* path) { return path != nullptr && access(path, R_OK) == 0; };
  if (const std::string_view named = sdk::environment("SSL_CERT_FILE"); !named.empty()) {
    return std::string(named);
  }
  const char* const own = curl_version_info(CURLVERSION_NOW)->cainfo;
  constexpr std::array usual{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
                             "/etc/ssl/cert.pem"};
  const auto* const found = std::ranges::find_if(usual, exists);
  return own == nullptr || exists(own) || found == usual.end() ? "" : *found;
}

template <auto Cleanup>
void destroy(void* handle) {
  const sdk::ForkDelay delay;
  Cleanup(handle);
}

/// One request's passage through libcurl's callbacks.
class Exchange {
 public:
  Exchange(CURL* handle, const Request& request, Seconds timeout)
      : handle_(handle), request_(request), timeout_(timeout * request.patience) {
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(timeout.count() * 1000));
    set_up_request();
    set_up_callbacks();
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    set(CURLOPT_COOKIELIST, "ALL");  // Clears them, which a reset does not.
    curl_easy_reset(handle_);
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  Response run(CURLM* multi) {
    const CURLcode result = transfer(multi);
    if (error_) {
      std::rethrow_exception(error_);
    }
    // A server that refuses an upload may hang up without reading the rest of it.
    if (result != CURLE_OK && !unwanted_ && (response_.status < 400 || result != CURLE_SEND_ERROR)) {
      throw failure(result);
    }
    offer_headers();
    collect_cookies();
    return std::move(response_);
  }

 private:
  /// libcurl and OpenSSL take locks that a forked child would find held. Only while the transfer waits for its socket
  /// is it sure to hold none, since a name is resolved on another thread.
  CURLcode transfer(CURLM* multi) {
    constexpr int longest_wait_ms = 100;
    CURLMcode status = curl_multi_add_handle(multi, handle_);
    const sdk::ScopeExit remove([&] { curl_multi_remove_handle(multi, handle_); });
    for (int running = 0;
         status == CURLM_OK && (status = curl_multi_perform(multi, &running)) == CURLM_OK && running != 0;) {
      std::optional<sdk::ForkDelay::Lifted> lifted;
      if (Clock::now() >= resolving_until_) {
        lifted.emplace();
      }
      status = curl_multi_poll(multi, nullptr, 0, longest_wait_ms, nullptr);
      sdk::interruption_point();
    }
    int queued = 0;
    const CURLMsg* const message = status == CURLM_OK ? curl_multi_info_read(multi, &queued) : nullptr;
    return message != nullptr ? message->data.result : CURLE_OUT_OF_MEMORY;
  }

  void set_up_request() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_NOBODY, request_.method == "HEAD" ? 1L : 0L);
    if (request_.method == "PUT" || request_.method == "POST") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size));
    }
    Headers all = request_.headers;
    all.insert(request_.credentials.headers.begin(), request_.credentials.headers.end());
    for (const auto& [name, value] : all) {
      if (value.find_first_of("\r\n") != std::string::npos) {
        throw Failure{.code = Code::invalid_argument, .text = "the value for the header " + name + " has a line break"};
      }
      const std::string line = value.empty() ? name + ";" : fmt::format("{}: {}", name, value);
      headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
    if (const Credentials& login = request_.credentials;
        login.negotiate || !login.user.empty() || !login.password.empty()) {
      set(CURLOPT_HTTPAUTH, login.negotiate ? CURLAUTH_NEGOTIATE : CURLAUTH_BASIC);
      set(CURLOPT_USERNAME, login.user.c_str());
      set(CURLOPT_PASSWORD, login.password.c_str());
    }
    if (request_.cookies) {
      set(CURLOPT_COOKIELIST, "");  // Turns them on.
      for (const std::string& cookie : *request_.cookies) {
        set(CURLOPT_COOKIELIST, cookie.c_str());
      }
    }
    if (request_.is_direct) {
      set(CURLOPT_PROXY, "");
    }
    set(CURLOPT_USERAGENT, "tenon/" TENON_VERSION);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});  // Many connections carry more than one does.
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_BUFFERSIZE, transfer_buffer);
    set(CURLOPT_UPLOAD_BUFFERSIZE, transfer_buffer);
    set(CURLOPT_ERRORBUFFER, complaint_.data());
  }

  void set_up_callbacks() {
    for (const CURLoption data :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_XFERINFODATA,
          CURLOPT_PREREQDATA, CURLOPT_SOCKOPTDATA, CURLOPT_RESOLVER_START_DATA}) {
      set(data, this);
    }
    set(CURLOPT_HEADERFUNCTION, on_bytes<&Exchange::take_header, 0>);
    set(CURLOPT_WRITEFUNCTION, on_bytes<&Exchange::take_body, 0>);
    set(CURLOPT_READFUNCTION, on_bytes<&Exchange::give_body, CURL_READFUNC_ABORT>);
    set(
        CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int /*origin*/) {
          static_cast<Exchange*>(self)->sent_ = static_cast<std::uint64_t>(offset);
          return CURL_SEEKFUNC_OK;
        });
    set(CURLOPT_NOPROGRESS, 0L);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* self, curl_off_t, curl_off_t down, curl_off_t, curl_off_t up) {
          return static_cast<Exchange*>(self)->should_stop(down + up) ? 1 : 0;
        });
    set(
        CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
          return static_cast<Exchange*>(self)->may_send() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
        });
    set(
        CURLOPT_RESOLVER_START_FUNCTION, +[](void*, void*, void* self) {
          static_cast<Exchange*>(self)->resolving_until_ = Clock::now() + longest_lookup;
          return 0;
        });
    set(
        CURLOPT_SOCKOPTFUNCTION, +[](void* self, curl_socket_t socket, curlsocktype) {
          static_cast<Exchange*>(self)->resolving_until_ = {};
          fcntl(socket, F_SETFD, FD_CLOEXEC);
          return CURL_SOCKOPT_OK;
        });
  }

  template <std::size_t (Exchange::*Method)(std::span<char>), std::size_t Abort>
  static std::size_t on_bytes(char* data, std::size_t size, std::size_t count, void* self) noexcept {
    auto* const exchange = static_cast<Exchange*>(self);
    try {
      const sdk::ForkDelay::Lifted lifted;  // The caller's code may wait for anything.
      return (exchange->*Method)({data, size * count});
    } catch (...) {
      exchange->error_ = std::current_exception();
      return Abort;
    }
  }

  /// When a kept connection dies without an answer, libcurl sends the request again unasked. That would append twice.
  bool may_send() {
    deadline_ = Clock::now() + timeout_;
    return !std::exchange(connected_, true) || response_.status != 0;
  }

  bool should_stop(curl_off_t moved) noexcept {
    if (moved - counted_ >= least_progress) {
      counted_ = moved;
      deadline_ = Clock::now() + timeout_;
    }
    late_ = Clock::now() > deadline_;
    return late_;
  }

  std::size_t take_header(std::span<char> bytes) {
    const std::string_view line = sdk::trim({bytes.data(), bytes.size()});
    hold(bytes.size());
    if (line.starts_with("HTTP/")) {
      const std::string_view rest = sdk::trim(line.substr(std::min(line.find(' '), line.size())));
      const std::size_t digits = std::min<std::size_t>(3, rest.size());
      response_ = {.status = sdk::to_number<int>(rest.substr(0, digits)).value_or(0),
                   .reason = std::string(sdk::trim(rest.substr(digits)))};
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string& value = response_.headers[sdk::lower(line.substr(0, colon))];
      value.append(value.empty() ? "" : ", ").append(sdk::trim(line.substr(colon + 1)));
    }
    return bytes.size();
  }

  [[nodiscard]] bool is_for_receiver() const { return response_.ok() && request_.receiver.wants; }

  void collect_cookies() {
    curl_slist* first = nullptr;
    if (request_.cookies) {
      curl_easy_getinfo(handle_, CURLINFO_COOKIELIST, &first);
    }
    const List owned(first, curl_slist_free_all);
    response_.cookies.clear();
    for (const curl_slist* it = first; it != nullptr; it = it->next) {
      response_.cookies.emplace_back(it->data);
    }
    std::ranges::sort(response_.cookies);
  }

  void offer_headers() {
    if (is_for_receiver() && !std::exchange(offered_, true)) {
      collect_cookies();
      unwanted_ = !request_.receiver.wants(response_);
    }
  }

  std::size_t take_body(std::span<char> bytes) {
    offer_headers();
    if (unwanted_) {
      return 0;
    }
    if (is_for_receiver()) {
      request_.receiver.take(std::as_bytes(bytes));
    } else {
      hold(bytes.size());
      response_.body.append(bytes.data(), bytes.size());
    }
    return bytes.size();
  }

  void hold(std::size_t bytes) {
    if ((held_ += bytes) > request_.answer_limit) {
      throw nonsense(request_,
                     fmt::format("sent an answer larger than the limit of {} MiB", request_.answer_limit >> 20U));
    }
  }

  std::size_t give_body(std::span<char> room) {
    room = room.first(std::min<std::uint64_t>(room.size(), request_.body.size - sent_));
    if (!room.empty()) {
      request_.body.read(sent_, std::as_writable_bytes(room));
    }
    sent_ += room.size();
    return room.size();
  }

  [[nodiscard]] Failure failure(CURLcode result) const {
    Failure failure{.transient = is_transient(result), .may_have_acted = connected_};
    std::string cause = complaint_[0] != 0 ? sdk::printable(complaint_.data()) : curl_easy_strerror(result);
    if (late_ || result == CURLE_OPERATION_TIMEDOUT) {
      failure.code = Code::timed_out;
      failure.transient = true;
      cause = fmt::format("{} within {:g} s{}", !connected_ ? "no connection" : "no answer, or too little of one,",
                          timeout_.count(), request_.timeout ? "" : " (storage_base_timeout)");
    } else if (result == CURLE_ABORTED_BY_CALLBACK) {
      failure.transient = true;
      cause = "the connection was closed without an answer";
    } else if (cause.ends_with("wrong version number")) {
      failure.transient = false;
      cause = "it does not speak TLS on that port";
    } else if (is_about_trust(result)) {
      cause += "; storage_base_ca_file names the CA certificates to trust";
    }
    failure.text = fmt::format("{}: {}", hop(request_), cause);
    return failure;
  }

  CURL* handle_;
  const Request& request_;
  Seconds timeout_;
  std::chrono::time_point<Clock, Seconds> deadline_ = Clock::now() + timeout_;
  Clock::time_point resolving_until_;
  List headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> complaint_{};
  Response response_;
  std::exception_ptr error_;
  std::uint64_t sent_ = 0;
  std::size_t held_ = 0;
  curl_off_t counted_ = 0;
  bool connected_ = false;
  bool offered_ = false;
  bool unwanted_ = false;
  bool late_ = false;
};

}  // namespace

Client::Client(const Context& context, const std::string& component, const std::string& ca_file)
    : policy_(context, component),
      timeout_(context.get(Component::framework_name, params::timeout)),
      ca_file_(context.get(Component::framework_name, params::ca_file)),
      requests_(&context.counter("storage.requests")) {
  if (const CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT); result != CURLE_OK) {
    throw Error(Code::unavailable, fmt::format("libcurl cannot start: {}", curl_easy_strerror(result)));
  }
  ca_file_ = !ca_file_.empty() ? ca_file_ : !ca_file.empty() ? ca_file : system_ca_file();
}

Client::Use::~Use() {
  constexpr std::size_t kept = 2;  // A program that opens one object after the other then needs no new handshake.
  if (--client_->users_ == 0) {
    client_->handles_.trim(kept);
  }
}

void Client::note_leftover(const std::exception& cause) const {
  const auto* const error = dynamic_cast<const Error*>(&cause);
  if (error == nullptr || (error->code() != Code::not_found && error->code() != Code::permission_denied)) {
    policy_.log->warn(fmt::format("a failed write may have left something behind: {}", cause.what()));
  }
}

std::string Client::describe() {
  const char* const tls = curl_version_info(CURLVERSION_NOW)->ssl_version;
  return tls == nullptr ? "libcurl without TLS" : "libcurl with " + std::string(sdk::split(tls, "/").at(0));
}

bool Client::has_spnego() { return (curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_SPNEGO) != 0; }

Response Client::send(const Request& request) const {
  ++*requests_;
  bool was_idle = true;
  auto handle = handles_.take([&](bool /*is_first*/) {
    was_idle = false;
    const sdk::ForkDelay delay;
    auto fresh = std::make_unique<Handle>(
        Handle{{curl_multi_init(), destroy<curl_multi_cleanup>}, {curl_easy_init(), destroy<curl_easy_cleanup>}});
    return fresh->multi && fresh->curl ? std::move(fresh) : throw std::bad_alloc();
  });
  Response response;
  try {
    const sdk::ForkDelay delay;
    Exchange exchange(handle->curl.get(), request, request.timeout.value_or(timeout_));
    if (!ca_file_.empty()) {
      exchange.set(CURLOPT_CAINFO, ca_file_.c_str());
      exchange.set(CURLOPT_CAPATH, nullptr);
    }
    response = exchange.run(handle->multi.get());
  } catch (const Failure& failure) {
    handle.remove();
    if (was_idle && failure.transient) {
      handles_.trim(0);  // A firewall may have dropped them all, and each would use up a retry.
    }
    throw;
  } catch (...) {
    handle.remove();  // Its connections may be as broken as this one.
    throw;
  }
  if (policy_.log->shows(Level::trace)) {
    policy_.log->write(Level::trace, fmt::format("{} to {}: {}", request.method, hop(request), response.status));
  }
  return response;
}

Request redirected(Request request, const Response& redirect) {
  const auto from = Url::parse(request.url);
  const auto to = Url::parse(redirect.header("location"), request.url);
  if (!from || !to || (from->scheme == "https" && to->scheme != "https")) {
    throw Failure{.text = fmt::format("{} redirected to {}", hop(request),
                                      to ? to->origin() + ", which would leave TLS" : "what is not an HTTP URL"),
                  .status = redirect.status};
  }
  if (from->origin() != to->origin()) {
    request.credentials = {};
  }
  if (request.cookies) {
    request.cookies = redirect.cookies;
  }
  request.url = to->origin() + to->rest;
  return request;
}

}  // namespace tenon::storage::http
