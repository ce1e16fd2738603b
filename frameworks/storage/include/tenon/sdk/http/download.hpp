// Reading ranges of an object, and carrying on where a transfer broke off.
#pragma once

#include <functional>
#include <optional>

#include <tenon/sdk/http/client.hpp>
#include <tenon/storage/component.hpp>

namespace tenon::storage::http {

/// Asks for `size` bytes from `offset`, and passes them to `take`.
using AskForRange =
    std::function<void(std::uint64_t offset, std::size_t size, std::function<void(std::span<const std::byte>)> take)>;

/// Fills `into`. Each further attempt asks only for what is still missing.
TENON_API void download(Attempts& attempts, std::uint64_t offset, std::span<std::byte> into, const AskForRange& ask);

/// What the headers of an answer say about the whole object.
struct TENON_API Version {
  std::optional<std::uint64_t> size{};
  std::string etag{};
  std::string modified{};

  static Version of(const Response& response);
  [[nodiscard]] Entry entry() const;
  bool operator==(const Version&) const = default;
};

TENON_API Error changed(const Attempts& attempts);

/// For services that take a `Range` header, and whose every answer says which version it comes from.
class TENON_API RangedInput final : public Input {
 public:
  /// Sends a GET with these headers and this receiver, and throws a `Failure` unless it succeeds.
  using Get = std::function<void(Headers, Receiver)>;

  /// Give an `address` unless `uri` names the object whatever the settings are.
  RangedInput(const Client& client, std::string uri, Version version, Get get, std::string address = {})
      : client_(&client),
        use_(client),
        uri_(std::move(uri)),
        version_(std::move(version)),
        get_(std::move(get)),
        address_(std::move(address)) {}

  [[nodiscard]] std::string address() const override { return address_.empty() ? uri_ : address_; }
  [[nodiscard]] std::uint64_t size() const override { return version_.size.value_or(0); }
  [[nodiscard]] std::string version() const override { return version_.entry().version; }
  /// A time counts whole seconds, and a weak ETag promises only the same meaning.
  [[nodiscard]] bool has_strong_version() const override { return is_strong_; }
  /// For an ETag that only claims to be strong.
  void distrust_version() { is_strong_ = false; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override;

 private:
  const Client* client_;
  Client::Use use_;
  std::string uri_;
  Version version_;
  Get get_;
  std::string address_;
  bool is_strong_ = !version_.etag.empty() && !version_.etag.starts_with("W/");
};

}  // namespace tenon::storage::http
