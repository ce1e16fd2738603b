#include <fmt/core.h>

#include <tenon/sdk/http/netrc.hpp>
#include <tenon/sdk/http/resource.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::http {
namespace {

constexpr int most_redirects = 10;
constexpr int most_renewals = 3;

Url url_of(const Uri& uri) {
  const auto url = uri.authority.empty() ? std::nullopt : Url::parse(uri.scheme + "://" + uri.authority + uri.path);
  if (!url || uri.path.find('#') != std::string::npos) {
    throw Error(Code::invalid_argument,
                fmt::format("{} is not a usable URL: {}", sdk::quote(uri.text),
                            url ? "a server never sees what follows a #; leave that out, or write %23"
                                : "it needs the form http://HOST[:PORT]/PATH; in a login, write @ as %40 and # as %23"),
                0, "storage/http");
  }
  return *url;
}

void note_secrets(Request& request) {
  constexpr std::size_t too_short_to_be_secret = 7;
  const auto add = [&](std::string_view word) {
    if (word.size() > too_short_to_be_secret) {
      request.secrets.insert(request.secrets.end(), {std::string(word), decode(word)});
    }
  };
  const std::string_view url = request.url;
  std::ranges::for_each(sdk::split(url.substr(std::min(url.find('?'), url.size())), "?&="), add);
  for (const std::string_view cookie : request.cookies.value_or(Cookies())) {
    add(cookie.substr(cookie.rfind('\t') + 1));
  }
  request.secrets.push_back(request.credentials.password);
}

/// Plain text, or the message of an object store's XML. A page of HTML is no use in an error.
std::string cause_in(const Response& response) {
  constexpr std::string_view tag = "<Message>";
  const std::string& body = response.body;
  if (std::string message = response.header("x-error-message"); !message.empty()) {  // Hugging Face's.
    return message;
  }
  if (const std::size_t at = body.find(tag); at != std::string::npos) {
    return body.substr(at + tag.size(), body.find('<', at + 1) - at - tag.size());
  }
  return response.header("content-type").starts_with("text/plain") ? body : "";
}

/// Other successes, such as "202 Accepted", come with a page about the object, or with nothing.
bool has_object(const Response& response) {
  return response.status == 200 || response.status == 203 || response.status == 206;
}

}  // namespace

Resource::Resource(const Client& client, const Uri& uri, const ExtraHeaders& extra, std::string logins)
    : client_(&client),
      url_(url_of(uri)),
      first_{.url = url_.origin() + url_.rest,
             .credentials = {.user = url_.user, .password = url_.password, .headers = extra.for_url(url_)},
             .role = "the server",
             .secrets = extra.secrets(),
             .cookies = Cookies()},
      logins_(std::move(logins)) {
  Credentials& login = first_.credentials;
  if (!login.user.empty()) {
    login.headers.erase("authorization");
  }
  if (login.password.empty() && !login.headers.contains("authorization")) {
    const Credentials kept = netrc_login(url_.name(), login.user);
    login.user = kept.user;
    login.password = kept.password;
  }
  note_secrets(first_);
}

Credentials Resource::login_at(const Url& url) const {
  if (url.origin() == url_.origin()) {
    return first_.credentials;
  }
  // Another host may have a login of its own, as a portal's login service does. Another port has none, but for TLS.
  return url.name() != url_.name() || url.host == url_.host ? netrc_login(url.name()) : Credentials();
}

std::optional<Resource::Target> Resource::target() const {
  const std::scoped_lock lock(mutex_);
  return target_;
}

void Resource::forget(const Target& stale) {
  const std::scoped_lock lock(mutex_);
  if (target_ && target_->number == stale.number) {
    target_.reset();
  }
}

void Resource::follow(Request request, const Headers& headers, const Receiver& receiver,
                      const std::function<void(const Request&)>& arrived) {
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    const bool is_at_home = request.url.starts_with(url_.origin() + "/");
    const bool only_resolves = is_at_home && leads_elsewhere_;
    const auto wants = [&](const Response& response) {
      if (!has_object(response) || only_resolves) {
        return false;
      }
      request.cookies = response.cookies;
      leads_elsewhere_ = !is_at_home;
      arrived(request);
      return receiver.wants(response);
    };
    Request whole = request;
    // Hugging Face signs its redirect for the range that it was asked for, if there is one.
    whole.headers = only_resolves ? Headers() : headers;
    whole.receiver = {wants, receiver.take};
    const Response response = client_->send(whole);
    if (has_object(response)) {
      if (!only_resolves) {
        return;
      }
      leads_elsewhere_ = false;
      continue;
    }
    if (!response.is_redirect()) {
      Failure failure = refusal(request, response, cause_in(response));
      if (const auto& login = request.credentials;
          response.status == 401 && login.password.empty() && login.headers.empty()) {
        failure.text += fmt::format(" (no login for it is in {} or ~/.netrc)", logins_);
      }
      throw Failure(failure);
    }
    request = redirected(std::move(request), response);
    request.credentials = login_at(Url::parse(request.url).value_or(Url()));
    note_secrets(request);
  }
  throw nonsense(request, fmt::format("is still redirecting after {} steps", most_redirects));
}

void Resource::get(const Headers& headers, const Receiver& receiver) {
  std::unique_lock<std::timed_mutex> turn;
  std::optional<Target> known;
  const auto remember = [&](const Request& request) {
    const std::scoped_lock lock(mutex_);
    // A late answer from an old target must not bring that back.
    if (!known) {
      target_ = {request, ++targets_};
    } else if (target_ && target_->number == known->number) {
      target_->request = request;
    }
    turn = {};
  };
  for (int renewals = 0;; ++renewals) {
    if (renewals == most_renewals) {  // Its targets may serve only once.
      known.reset();
      follow(first_, headers, receiver, remember);
      return;
    }
    if (known = target(); !known) {  // One thread asks for all.
      turn = sdk::lock_unless_interrupted(resolving_.get());
      if (known = target(); !known) {
        follow(first_, headers, receiver, remember);
        return;
      }
      turn = {};
    }
    try {
      follow(known->request, headers, receiver, remember);
      return;
    } catch (const Failure& failure) {
      if (known->request.url == first_.url || failure.status == 416 || failure.status == 429) {
        throw;
      }
      forget(*known);
      // Services differ in how they say that a signature has expired.
      if (failure.status / 100 != 4) {
        throw;
      }
    }
  }
}

}  // namespace tenon::storage::http
