#include "frameworks/table/serving/sources.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/shard_info.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/uri.hpp>

namespace tenon::table {
namespace {

/// 0 if there is no such file.
ino_t inode_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 && errno != ENOENT) {
    throw Error::from_errno(errno, "cannot look up " + sdk::printable(path));
  }
  return status.st_ino;
}

std::map<std::string, ino_t> local_inodes(const OpenMember& member) {
  std::map<std::string, ino_t> inodes;
  for (const storage::Reader& it : member.files()) {
    if (const auto uri = storage::Uri::parse(it.uri()); uri.scheme == "file") {
      const std::string path = std::filesystem::absolute(uri.path);
      inodes[path] = inode_of(path);
    }
  }
  return inodes;
}

class Slice final : public transport::Source {
 public:
  Slice(std::shared_ptr<const OpenMember> member, std::uint64_t first_row, std::uint64_t rows)
      : member_(std::move(member)), first_row_(first_row), rows_(rows), inodes_(local_inodes(*member_)) {}

  void read(std::span<const io::Read> ranges) override {
    std::vector<io::Read> shifted(ranges.begin(), ranges.end());
    for (io::Read& range : shifted) {
      range.offset += first_row_ * member_->row_bytes();
    }
    trace::Work work(member_->account());
    reading(*member_, "", [&] { member_->read_uncached(shifted); });
    work.deliver(io::bytes_of(ranges) / std::max<std::uint64_t>(member_->row_bytes(), 1), io::bytes_of(ranges));
  }

  void gather(const io::Rows& rows, const RowBatch& batch) override {
    if (rows.offset != 0 || rows.bytes != member_->row_bytes()) {
      Source::gather(rows, batch);
    } else {
      trace::Work work(member_->account());
      reading(*member_, "", [&] { member_->gather(batch.shifted(first_row_)); });
      work.deliver(batch.size(), batch.bytes());
    }
  }

  // Each remote part takes a request, so of many, each check asks the next few.
  void check() override {
    const bool is_remote = std::ranges::count(member_->files(), nullptr, &storage::Reader::file) != 0;
    std::vector<std::int64_t> ids{static_cast<std::int64_t>(first_row_)};
    for (const std::uint64_t start : member_->source()->part_starts()) {
      if (start > first_row_ && start - first_row_ < rows_) {
        ids.push_back(static_cast<std::int64_t>(start));
      }
    }
    const std::size_t count = is_remote ? std::min<std::size_t>(ids.size(), 64) : ids.size();
    std::ranges::rotate(ids, ids.begin() + static_cast<std::ptrdiff_t>(checked_.fetch_add(count) % ids.size()));
    if (std::byte first{}; rows_ != 0 && member_->row_bytes() != 0) {
      const RowBatch batch(member_->name(), member_->rows(), member_->row_bytes(), std::span(ids).first(count));
      reading(*member_, "", [&] {
        member_->source()->require_unchanged(batch);
        member_->read_uncached(std::vector<io::Read>{{first_row_ * member_->row_bytes(), {&first, 1}}});
      });
    }
    for (const auto& [path, inode] : inodes_) {
      if (inode_of(path) != inode) {
        throw Error(
            Code::changed,
            sdk::printable(path) + " was replaced or removed, and clients still get its old rows; restart the server");
      }
    }
  }

 private:
  std::shared_ptr<const OpenMember> member_;
  std::uint64_t first_row_;
  std::uint64_t rows_;
  std::map<std::string, ino_t> inodes_;
  std::atomic<std::size_t> checked_ = 0;
};

class Checksums final : public transport::Source {
 public:
  explicit Checksums(std::shared_ptr<const OpenMember> member) : member_(std::move(member)) {}

  void read(std::span<const io::Read> ranges) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [offset, into] : ranges) {
      while (known_.size() < offset + into.size()) {
        reading(*member_, ", so it cannot be compared with the other shards'", [this] { compute_next(); });
      }
      sdk::copy_bytes(std::as_bytes(std::span(known_)).subspan(offset, into.size()), into);
    }
  }

 private:
  void compute_next() {
    const std::uint64_t offset = known_.size() / checksum_bytes * checksum_block;
    std::string block(std::min(checksum_block, member_->rows() * member_->row_bytes() - offset), '\0');
    member_->read_uncached(std::vector<io::Read>{{offset, std::as_writable_bytes(std::span(block))}});
    known_ += sdk::sha256(block);
  }

  std::shared_ptr<const OpenMember> member_;
  std::mutex mutex_;
  std::string known_;
};

}  // namespace

void reading(const OpenMember& member, std::string_view consequence, const std::function<void()>& read) try {
  read();
} catch (const Error& error) {
  if (error.code() != Code::changed) {
    throw;
  }
  throw Error(Code::changed, fmt::format("its source {} has changed since it started{}; restart the server",
                                         sdk::printable(member.name()), consequence));
}

std::shared_ptr<transport::Source> slice_of(std::shared_ptr<const OpenMember> member, std::uint64_t first_row,
                                            std::uint64_t rows) {
  return std::make_shared<Slice>(std::move(member), first_row, rows);
}

std::shared_ptr<transport::Source> checksums_of(std::shared_ptr<const OpenMember> member) {
  return std::make_shared<Checksums>(std::move(member));
}

}  // namespace tenon::table
