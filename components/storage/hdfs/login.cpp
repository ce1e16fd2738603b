#include "login.hpp"

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/http/netrc.hpp>
#include <tenon/sdk/text.hpp>

#include "answers.hpp"

namespace tenon::storage::hdfs {
namespace {

constexpr std::size_t max_token_size = 64U << 10U;

bool asks_for(const http::Response& response, std::string_view login) {
  return response.status == 401 && sdk::lower(response.header("www-authenticate")).find(login) != std::string::npos;
}

http::Credentials password_for(const http::Request& request) {
  return http::netrc_login(http::Url::parse(request.url).value_or(http::Url()).name());
}

/// A NameNode and HttpFS word it differently. A standby refuses every token.
bool refuses_token(const http::Response& response) {
  const std::string said = response.reason + response.body;
  const auto says = [&](const char* words) { return said.find(words) != std::string::npos; };
  return response.status == 401 || (!response.ok() && says("InvalidToken") && !says("StandbyException"));
}

void add_token(http::Request& request, const std::string& token) {
  request.url += "&delegation=" + http::encode(token);
  request.secrets = {token};
}

}  // namespace

std::string Login::users_token() const {
  if (!settings_.token.empty() || settings_.token_file.empty()) {
    return settings_.token;
  }
  const std::string text = sdk::read_file(settings_.token_file, max_token_size);
  std::string token(sdk::trim(sdk::without_bom(text)));
  if (token.empty() || http::encode(token, "=") != token) {
    throw http::Failure{.code = Code::bad_parameter,
                        .text = sdk::printable(settings_.token_file) +
                                " must hold only a token's urlString, as GETDELEGATIONTOKEN gives it"};
  }
  return token;
}

std::string Login::own_token() const {
  const std::scoped_lock lock(mutex_);
  return token_;
}

bool Login::can_replace_token(const http::Response& refusal) const { return needs_kerberos_ && refuses_token(refusal); }

http::Response Login::send_with_password(http::Request& request) const {
  request.credentials = password_for(request);
  request.secrets = {request.credentials.password};
  request.role = "the gateway";
  http::Response response = client_->send(request);
  if (response.status == 401) {
    http::Failure failure = http::refusal(request, response);
    failure.text += request.credentials.password.empty() ? "; it wants a password, and ~/.netrc has none for it"
                                                         : "; it refuses the password in ~/.netrc";
    throw failure;
  }
  return response;
}

http::Response Login::negotiate(http::Request& request) const {
  request.credentials.negotiate = http::Client::has_spnego();
  http::Response response = client_->send(request);
  if (asks_for(response, "negotiate")) {
    http::Failure failure = http::refusal(request, response);
    failure.text += http::Client::has_spnego() ? "; it wants Kerberos, and no ticket served: run kinit"
                                               : "; it wants Kerberos, which this libcurl was built without";
    failure.text += ", or set storage_hdfs_token_file";
    throw failure;
  }
  return response;
}

std::string Login::fetch_token(const std::string& name_node, const std::string& stale) {
  const auto turn = sdk::lock_unless_interrupted(fetching_.get());
  if (std::string known = own_token(); known != stale || !gets_tokens_) {
    return known;
  }
  http::Request request{.url = name_node + "/webhdfs/v1/?op=GETDELEGATIONTOKEN", .role = "the NameNode"};
  const http::Response response = negotiate(request);
  if (http::Failure failure = refusal_in(request, response).failure; !response.ok() && failure.transient) {
    if (failure.retry_longer) {
      failure.may_have_acted = false;
      throw failure;
    }
    return {};  // This request does without.
  }
  const std::string token = response.ok() ? token_in(response) : "";
  gets_tokens_ = !token.empty();
  const std::scoped_lock lock(mutex_);
  return token_ = token;
}

http::Response Login::send(const std::string& name_node, http::Request& request) {
  const http::Request bare = request;
  if (const std::string token = users_token(); !token.empty()) {
    add_token(request, token);
    return client_->send(request);
  }
  if (!needs_kerberos_ && !needs_password_) {
    request.url += "&user.name=" + http::encode(settings_.user);
    http::Response response = client_->send(request);
    if (asks_for(response, "basic") && (!asks_for(response, "negotiate") || !password_for(request).password.empty())) {
      needs_password_ = true;
    } else if (asks_for(response, "negotiate")) {
      needs_kerberos_ = true;
    } else {
      return response;
    }
  }
  if (needs_password_) {
    return send_with_password(request = bare);
  }
  std::string token = own_token();
  if (!token.empty()) {
    add_token(request = bare, token);
    if (http::Response response = client_->send(request); !refuses_token(response)) {
      return response;
    }
  }
  request = bare;
  if (token = fetch_token(name_node, token); token.empty()) {
    return negotiate(request);
  }
  add_token(request, token);
  return client_->send(request);
}

}  // namespace tenon::storage::hdfs
