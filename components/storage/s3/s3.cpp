// Amazon S3, and the object stores that speak its protocol.
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/http/parts.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/storage/component.hpp>

#include "listing.hpp"
#include "metadata.hpp"
#include "part_sizes.hpp"
#include "upload.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;
using s3::Contents;
using s3::Object;

constexpr Param<std::string> endpoint{
    .name = "endpoint", .level = 1, .help = "The service's URL. Empty means AWS_ENDPOINT_URL, the profile's, or AWS."};
constexpr Param<std::string> region{
    .name = "region", .level = 2, .help = "Empty means AWS_REGION, the profile's, or whichever the service names."};
constexpr Param<std::string> profile{
    .name = "profile",
    .level = 1,
    .help = "A profile of the shared AWS files. Empty means the keys in the environment, or else AWS_PROFILE."};
constexpr Param<bool> anonymous{.name = "anonymous", .level = 1, .help = "Sign no request, even if there are keys."};
constexpr Param<std::string> addressing{
    .name = "addressing",
    .fallback = "auto",
    .choices = "auto,path,virtual",
    .level = 3,
    .help =
        "Whether the bucket goes into the path or the host name. auto follows the profile, or else takes the host "
        "name on AWS only."};
constexpr Param<std::string> extra_headers{
    .name = "headers",
    .level = 2,
    .secret = true,
    .help =
        "Lines of 'Name: value' or 'HOST Name: value', as for encryption, Requester Pays or a storage class. Each goes "
        "to the calls that accept it."};
constexpr Param<Size> part_size{.name = "part_size",
                                .fallback = 16U << 20U,
                                .min = 5U << 20U,
                                .max = s3::largest_part,
                                .help = "The size of an upload's first parts. Later ones grow."};
constexpr Param<unsigned> parallel_parts{
    .name = "parallel_parts", .fallback = 7, .min = 1, .max = 256, .help = "Parts that a writer has in flight."};

class S3Output final : public Output {
 public:
  S3Output(const Context& context, const s3::Service& service, const Object& object, const WriteOptions& options,
           unsigned parallel, s3::PartSizes sizes)
      : upload_(service, object, options.replace),
        parts_(
            context, parallel,
            [&service, sizes, bucket = object.bucket](std::size_t index) {
              return sizes(service.vendor(bucket) == s3::Vendor::cloudflare ? 0 : index);  // R2 takes only equal parts.
            },
            [this](std::size_t index, std::uint64_t /*offset*/, const http::Body& body) {
              upload_.put_part(index, body);
            }) {}

  void write(std::span<const std::byte> bytes) override { parts_.write(bytes); }

  void commit() override {
    if (parts_.has_begun()) {
      parts_.finish();
      upload_.complete();
    } else {
      upload_.put(parts_.rest());
    }
  }

 private:
  s3::Upload upload_;
  http::Parts parts_;
};

class S3 final : public storage::Component {
 public:
  using Component::Component;

  Rank query() override { return qualified("object stores, through " + http::Client::describe()); }

  [[nodiscard]] Capabilities capabilities() const override { return {.write = true, .list = true, .rename = true}; }

  std::unique_ptr<Input> open(const Uri& uri) override {
    const Object object = Object::parse(uri);
    const auto head = head_of(uri, "open");
    if (!head) {
      require_directory(object, "open");
      throw service_.attempts("open", object).error(Code::invalid_argument, "it is a directory");
    }
    const auto get = [this, object](http::Headers headers, http::Receiver receiver) {
      service_.send(object, {.headers = std::move(headers), .receiver = std::move(receiver)});
    };
    return std::make_unique<http::RangedInput>(service_.client(), uri.text, version_of(object, *head), get,
                                               sdk::pack(service_.endpoint(object.bucket), object.bucket, object.key));
  }

  Entry stat(const Uri& uri) override {
    if (const auto head = head_of(uri, "look up")) {
      return version_of(Object::parse(uri), *head).entry();
    }
    require_directory(Object::parse(uri), "look up");
    return {.kind = Kind::directory};
  }

  std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options) override {
    return std::make_unique<S3Output>(context(), service_, writable(uri), options, get(parallel_parts),
                                      s3::PartSizes(get(part_size), options.expected_size));
  }

  Pages list(const Uri& uri) override {
    const Object directory = Object::parse(uri);
    require_directory(directory, "list");
    return s3::list(service_, directory);
  }

  void make_directory(const Uri& uri) override {
    const Object directory = Object::parse(uri);
    if (s3::look_inside(service_, directory, "make the directory") == Contents::absent) {
      http::Attempts attempts = service_.attempts("make the directory", directory);
      if (is_object(directory)) {
        throw attempts.error(Code::already_exists, "an object has that name");
      }
      attempts.run([&] { service_.send(directory.with_key(directory.key + "/"), {.method = "PUT"}); });
    }
  }

  void remove(const Uri& uri) override {
    Object object = Object::parse(uri);
    const auto head = head_of(uri, "remove");
    if (!head) {
      if (require_directory(object, "remove") == Contents::some || object.key.empty()) {
        throw service_.attempts("remove", object)
            .error(Code::io, object.key.empty() ? "Tenon leaves buckets alone" : "the directory is not empty");
      }
      object.key += "/";
    }
    erase(object, head);
  }

  void rename(const Uri& from, const Uri& to, const RenameOptions& options) override {
    const Object source = Object::parse(from);
    const auto head = head_of(from, "rename");
    if (!head) {
      require_directory(source, "rename");
      throw service_.attempts("rename", source).error(Code::unsupported, "S3 cannot rename a directory");
    }
    const Object target = writable(to);
    s3::Upload upload(service_, target, options.replace,
                      s3::metadata_of(service_, source, *head, source.bucket == target.bucket));
    if (source.bucket == target.bucket && source.key == target.key) {
      return;
    }
    const http::Version version = version_of(source, *head);
    copy(source, version, upload);
    require_unchanged(source, version, "so both stay");
    erase(source, head);
  }

 private:
  /// Nothing for a name that can only be a directory's.
  [[nodiscard]] std::optional<http::Response> head_of(const Uri& uri, std::string_view verb) const {
    const Object object = Object::parse(uri);
    try {
      return object.key.empty() || uri.path.ends_with('/') ? std::nullopt : service_.head(object, verb);
    } catch (const Error& error) {
      // Keys that are limited to "top/*" may not ask about "top".
      if (!s3::is_forbidden(error) || !is_directory(object)) {
        throw;
      }
      return std::nullopt;
    }
  }

  /// These two say no where the keys may not ask.
  [[nodiscard]] bool is_directory(const Object& object) const try {
    return s3::look_inside(service_, object, "look up") != Contents::absent;
  } catch (const Error& error) {
    return s3::is_forbidden(error) ? false : throw;
  }

  [[nodiscard]] bool is_object(const Object& object) const try {
    return service_.head(object, "look up").has_value();
  } catch (const Error& error) {
    return s3::is_forbidden(error) ? false : throw;
  }

  [[nodiscard]] http::Version version_of(const Object& object, const http::Response& head) const {
    const http::Version version = http::Version::of(head);
    return version.size ? version : throw service_.attempts("open", object).error(Code::io, "the service gave no size");
  }

  Contents require_directory(const Object& directory, std::string_view verb) const {
    const Contents contents = s3::look_inside(service_, directory, verb);
    if (contents == Contents::absent) {
      throw service_.attempts(verb, directory)
          .error(Code::not_found, verb == "list" ? "there is no such directory" : "there is no such key", 404);
    }
    return contents;
  }

  [[nodiscard]] Object writable(const Uri& uri) const {
    Object object = Object::parse(uri);
    if (object.key.empty() || uri.path.ends_with('/')) {
      throw service_.attempts("write", object).error(Code::invalid_argument, "that is the name of a directory");
    }
    return object;
  }

  void require_unchanged(const Object& source, const http::Version& version, const std::string& outcome) const {
    if (const auto now = service_.head(source, "rename"); now && now->header("etag") != version.etag) {
      throw service_.attempts("rename", source).error(Code::changed, "it was replaced while it was copied, " + outcome);
    }
  }

  /// In parts, which serves every size, and lets the new name be required to be free.
  void copy(const Object& source, const http::Version& version, s3::Upload& upload) const {
    const std::uint64_t size = version.size.value_or(0);
    if (size == 0) {
      upload.put({});
      return;
    }
    if (service_.vendor(source.bucket) == s3::Vendor::google) {
      upload.copy_whole(source, version.etag);
      return;
    }
    const std::uint64_t step = std::max(16 * get(part_size), size / s3::most_parts + 1);
    const std::uint64_t part = std::min(step, s3::largest_part);
    sdk::Threads(context()).for_each((size + part - 1) / part, get(parallel_parts), [&](std::size_t index) {
      // AWS takes no range for a small source.
      upload.copy_part(index, source, version.etag, index * part,
                       size <= part ? 0 : std::min(part, size - index * part));
    });
    require_unchanged(source, version, "so it stays");  // Not every store obeys the condition on a part.
    upload.complete();
  }

  /// A repeat must not remove what has been written since an attempt got through.
  void erase(const Object& object, const std::optional<http::Response>& before) const {
    http::Attempts attempts = service_.attempts("remove", object);
    const auto is_still_there = [&] {
      const auto now = service_.head(object, "remove");
      return now && http::Version::of(*now) == http::Version::of(*before);
    };
    attempts.run([&] {
      if (!before || !attempts.in_doubt() || is_still_there()) {
        service_.send(object, {.method = "DELETE"});
      }
    });
  }

  s3::Service service_{context(),
                       name(),
                       {.endpoint = get(endpoint),
                        .region = get(region),
                        .profile = get(profile),
                        .addressing = get(addressing) == "auto" ? "" : get(addressing),
                        .headers = get(extra_headers),
                        .anonymous = get(anonymous)}};
};

}  // namespace

TENON_COMPONENT(S3, {.name = "s3", .priority = 50, .summary = "object stores", .version = TENON_VERSION, .keys = "s3"},
                endpoint, region, profile, anonymous, addressing, extra_headers, part_size, parallel_parts);
