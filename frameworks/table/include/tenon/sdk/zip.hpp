// The entries of a zip archive on any store. Link with -ltenon-zip.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/header_reader.hpp>

namespace tenon::table {

/// One thread uses it at a time. Damage throws `Code::bad_format`.
class TENON_API ZipArchive {
 public:
  struct Entry {
    std::string name;
    std::uint64_t index = 0;
    std::uint64_t size = 0;    ///< When it is unpacked.
    bool is_stored = false;    ///< Neither compressed nor encrypted.
    bool is_deflated = false;  ///< And not encrypted.
    std::uint64_t stored_size = 0;
    std::uint32_t crc = 0;
  };

  /// Reads the directory.
  explicit ZipArchive(HeaderReader file);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive();

  [[nodiscard]] const std::vector<Entry>& entries() const;
  /// Null if there is none.
  [[nodiscard]] const Entry* find(const std::string& name) const;
  /// The first `size` bytes of an entry, unpacked.
  std::string read(const Entry& entry, std::uint64_t size);
  /// Where the bytes of a stored or deflated entry start in the file.
  std::uint64_t offset_of(const Entry& entry);

  /// Why `unpacked` cannot give that entry, or nothing.
  [[nodiscard]] static std::string obstacle(const Context& context, const Entry& entry);
  /// A deflated entry, which is unpacked whole when it is first read, and kept in the node's cache.
  std::shared_ptr<const io::Chunk> unpacked(const Context& context, const Entry& entry);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::table
