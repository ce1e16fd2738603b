// What a `storage` component provides. The framework checks arguments and the order of calls before they get here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <tenon/base/component.hpp>
#include <tenon/io/file.hpp>
#include <tenon/storage/names.hpp>
#include <tenon/storage/object.hpp>
#include <tenon/storage/uri.hpp>

namespace tenon::storage {

/// An object that is open for reading, from any number of threads. The framework cuts large reads up, merges the rows
/// of a gather, and runs the requests side by side.
class TENON_API Input {
 public:
  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  /// As it was when the object was opened.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// See `Reader::version`.
  [[nodiscard]] virtual std::string version() const { return {}; }
  /// Whether no two contents can have one version. Only then does Tenon keep copies of the object's bytes.
  [[nodiscard]] virtual bool has_strong_version() const { return !version().empty(); }
  /// With the version, it names these bytes in the node's cache, for every process and whatever its settings. A full
  /// URL will do, also one with secrets. If it is empty, that cache keeps nothing of them.
  [[nodiscard]] virtual std::string address() const { return {}; }
  /// The range is not empty, and lies within `size()`.
  virtual void read(std::uint64_t offset, std::span<std::byte> into) const = 0;
  /// Throws `Code::changed` unless this is still the object that was opened. It is called after each group of reads,
  /// for services whose answers do not say which version they come from.
  virtual void require_unchanged() const {}
  /// See `Reader::depend_on`. A store whose versions show every change need not know.
  virtual void depend_on(std::uint64_t /*offset*/, std::string_view /*bytes*/) const {}
  /// The local file with the object's bytes, if there is one. Reads and gathers then go straight to it.
  [[nodiscard]] virtual const io::File* file() const { return nullptr; }
  /// If it `is_observed`, it is told of those reads, from any thread. `InputObserver` overrides both.
  virtual void note_reads(std::span<const io::ByteRange> /*ranges*/) const {}
  [[nodiscard]] virtual bool is_observed() const { return false; }
};

/// An object being written, by one thread at a time. Destroying it without a commit must leave nothing behind.
/// After a call has thrown, none follows. In a forked child it is neither used nor destroyed.
class TENON_API Output {
 public:
  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  virtual ~Output() = default;

  virtual void write(std::span<const std::byte> bytes) = 0;
  /// Publishes the object under its name. Until this returns, readers see the previous object or none.
  virtual void commit() = 0;
};

/// Its declaration lists the URI schemes that it serves as `keys`. Only `open` is required; the contracts of the
/// rest are those of <tenon/storage/names.hpp>.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "storage";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  virtual std::unique_ptr<Input> open(const Uri& uri) = 0;
  /// By default it opens the object for its size and version.
  virtual Entry stat(const Uri& uri);

  /// What `snapshot` has found out for the earlier URIs of one table, under keys of the component's choice.
  using Snapshots = std::map<std::string, std::string>;
  /// For a store whose URIs may name a moving revision: the URI of the same object in what that is now. By default, and
  /// for a URI that needs no change, it is empty.
  virtual std::string snapshot(const Uri& /*uri*/, Snapshots& /*known*/) { return {}; }

  /// Which of the following it overrides. By default they throw `Code::unsupported`.
  [[nodiscard]] virtual Capabilities capabilities() const { return {}; }
  virtual std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options);
  virtual void remove(const Uri& uri);
  virtual void make_directory(const Uri& uri);
  virtual Pages list(const Uri& directory);
  virtual void rename(const Uri& from, const Uri& to, const RenameOptions& options);
};

TENON_API const Framework& framework();

}  // namespace tenon::storage
