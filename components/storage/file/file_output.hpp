// A file that appears whole or not at all.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include <tenon/io/file.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/storage/component.hpp>

namespace tenon::storage {

/// It is written without a name where the file system allows, so that not even `kill -9` leaves anything, and as
/// `.tenon-tmp-*` elsewhere. A commit syncs it, renames it and syncs the directory.
class FileOutput final : public Output {
 public:
  FileOutput(const Context& context, const std::string& path, const WriteOptions& options);

  void write(std::span<const std::byte> bytes) override;
  void commit() override;

 private:
  /// The target's directory, and the temporary name in it, which goes when this does.
  struct Place {
    Place() = default;
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    sdk::Descriptor directory;
    std::string name;
    std::string temporary;
  };

  [[nodiscard]] sdk::Descriptor begin(const WriteOptions& options);
  void find_place();
  /// The file that is to be replaced. Throws if it must not be.
  [[nodiscard]] std::optional<struct stat> inspect_target() const;
  void store(std::span<const std::byte> bytes);
  void publish();
  [[noreturn]] void refuse(std::string_view cause) const;
  void require(bool succeeded) const;

  std::string path_;
  bool replace_;
  bool stays_cached_;
  std::optional<unsigned> mode_;
  Place place_;
  std::optional<struct stat> replaced_;
  sdk::Descriptor fd_;
  io::File file_;
  std::uint64_t size_ = 0;
  std::vector<std::byte> held_;  // Small writes, which are stored together.
};

}  // namespace tenon::storage
