#include <zip.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <exception>
#include <optional>

#include <fmt/core.h>

#include <tenon/codec/pipeline.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/zip.hpp>
#include <tenon/storage/decoded_chunk.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

/// libzip reads through `answer`, and an exception waits in `failure` until libzip has returned.
struct ZipArchive::State {
  explicit State(HeaderReader reader) : file(std::move(reader)) { zip_error_init(&error); }

  static zip_int64_t call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& it = *static_cast<State*>(self);
    try {
      return it.answer(data, size, command);
    } catch (...) {
      it.failure = std::current_exception();
      zip_error_set(&it.error, ZIP_ER_READ, EIO);
      return -1;
    }
  }

  zip_int64_t answer(void* data, zip_uint64_t size, zip_source_cmd_t command) {
    const std::uint64_t end = file.file().size();
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        size = std::min(size, end - position);
        file.read(position, size).copy(static_cast<char*>(data), size);
        position += size;
        return static_cast<zip_int64_t>(size);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to = zip_source_seek_compute_offset(position, end, data, size, &error);
        position = to < 0 ? position : static_cast<std::uint64_t>(to);
        first_seek = first_seek.value_or(position);
        return std::min<zip_int64_t>(to, 0);
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = end;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error, data, size);
      default:
        return 0;
    }
  }

  [[noreturn]] void fail(std::string_view what, zip_error_t* cause) {
    const std::string text = zip_error_strerror(cause);
    zip_error_fini(cause);
    if (failure) {
      std::rethrow_exception(std::exchange(failure, nullptr));
    }
    refuse(fmt::format("it is truncated or damaged: cannot read {}: {}", what, text));
  }

  HeaderReader file;
  std::uint64_t position = 0;
  std::optional<std::uint64_t> first_seek;
  std::exception_ptr failure;
  zip_error_t error{};
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};
  std::vector<Entry> entries;
};

namespace {

/// The last archive in a file counts its offsets from its own start, so its directory does not end where it should.
/// libzip would take an earlier archive for the whole.
void refuse_several_archives(HeaderReader& file) {
  constexpr std::uint64_t end_record = 22;
  constexpr std::uint64_t locator = 20;
  constexpr std::uint64_t end_record_64 = 56;
  std::uint64_t end = file.file().size() - std::min(file.file().size(), end_record);
  if (end < locator + end_record_64) {
    return;
  }
  const std::string tail = file.read(end - locator - end_record_64, end_record_64 + locator + end_record);
  const auto number = [&]<class T>(T value, std::uint64_t at) {
    return std::memcpy(&value, &tail[at], sizeof value), value;
  };
  std::uint64_t stated =
      std::uint64_t{number(0U, end_record_64 + locator + 12)} + number(0U, end_record_64 + locator + 16);
  if (tail.starts_with("PK\6\6")) {
    stated = number(0UL, 40) + number(0UL, 48);
    end -= locator + end_record_64;
  }
  if (tail.substr(end_record_64 + locator).starts_with("PK\5\6") && stated < end) {
    refuse("it is damaged, or holds several zip archives in a row, as a .distcp of PyTorch does");
  }
}

class Unpacked final : public storage::DecodedChunk {
 public:
  Unpacked(const Context& context, storage::Reader file, ZipArchive::Entry entry, std::uint64_t offset)
      : DecodedChunk(context, std::move(file), fmt::format("entry {}", entry.index), entry.size),
        entry_(std::move(entry)),
        offset_(offset),
        decoder_(&context.select<codec::Component>("gzip")) {}

 private:
  [[nodiscard]] io::ByteRange slot_at(std::uint64_t /*offset*/) const override { return {0, size()}; }

  // In gzip's wrapper, the codec verifies the checksum too.
  [[nodiscard]] Bytes decode(io::ByteRange /*slot*/) const override {
    constexpr std::array<std::uint8_t, 10> header{0x1F, 0x8B, 8};
    const std::array trailer{entry_.crc, static_cast<std::uint32_t>(entry_.size)};
    Bytes stored(sizeof header + entry_.stored_size + sizeof trailer);
    sdk::copy_bytes(std::as_bytes(std::span(header)), stored);
    sdk::copy_bytes(std::as_bytes(std::span(trailer)), std::span(stored).last(sizeof trailer));
    read_source(std::array{io::Read{offset_, std::span(stored).subspan(sizeof header, entry_.stored_size)}});
    Bytes bytes(entry_.size);
    decoder_->decode_exactly({"gzip", stored}, bytes);
    return bytes;
  }

  ZipArchive::Entry entry_;
  std::uint64_t offset_;
  const codec::Component* decoder_;
};

}  // namespace

ZipArchive::ZipArchive(HeaderReader file) : state_(std::make_unique<State>(std::move(file))) {
  State& it = *state_;
  refuse_several_archives(it.file);
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_function_create(State::call, &it, &error);
  it.archive.reset(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error));
  if (!it.archive) {
    zip_source_free(source);
    it.fail("its zip directory", &error);
  }
  for (zip_stat_t found; zip_stat_index(it.archive.get(), it.entries.size(), 0, &found) == 0;) {
    const bool is_open = found.encryption_method == ZIP_EM_NONE;
    it.entries.push_back({found.name, found.index, found.size,
                          is_open && found.comp_method == ZIP_CM_STORE && found.comp_size == found.size,
                          is_open && found.comp_method == ZIP_CM_DEFLATE, found.comp_size, found.crc});
  }
}

ZipArchive::~ZipArchive() = default;

const std::vector<ZipArchive::Entry>& ZipArchive::entries() const { return state_->entries; }

const ZipArchive::Entry* ZipArchive::find(const std::string& name) const {
  const auto index = static_cast<std::size_t>(zip_name_locate(state_->archive.get(), name.c_str(), 0));
  return index < entries().size() ? &entries()[index] : nullptr;
}

std::string ZipArchive::read(const Entry& entry, std::uint64_t size) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(state_->archive.get(), entry.index, 0),
                                                               zip_fclose);
  std::string bytes(size, '\0');
  // libzip verifies the checksum once it finds the end.
  const bool is_read = file && zip_fread(file.get(), bytes.data(), size) == static_cast<zip_int64_t>(size);
  if (char more = 0; !is_read || (size == entry.size && !entry.is_stored && zip_fread(file.get(), &more, 1) != 0)) {
    zip_error_t error;
    zip_error_init_with_code(&error, is_read ? ZIP_ER_CRC
                                     : file  ? ZIP_ER_EOF
                                             : zip_error_code_zip(zip_get_error(state_->archive.get())));
    state_->fail(sdk::quote(entry.name), &error);
  }
  return bytes;
}

// libzip has no call for this, but shows it by where it reads the first byte. It does not check the entry's own header,
// which it passes over on the way there.
std::uint64_t ZipArchive::offset_of(const Entry& entry) {
  if (entry.size == 0) {
    return 0;
  }
  constexpr std::uint64_t name_at = 30;
  state_->first_seek.reset();
  read(entry, 1);
  const std::uint64_t header = state_->first_seek.value_or(0);
  const std::string_view name = zip_get_name(state_->archive.get(), entry.index, ZIP_FL_ENC_RAW);
  HeaderReader& file = state_->file;
  const std::uint64_t data = header + name_at + name.size() + file.number<std::uint16_t>(header + name_at - 2);
  if (file.read(header, 4) != "PK\3\4" || file.read(header + name_at, name.size()) != name ||
      (entry.is_stored && data != state_->position - 1) ||
      !sdk::lies_within(file.file().size(), data, entry.stored_size)) {
    refuse(fmt::format("it is damaged: {} is not where the zip directory says", sdk::quote(entry.name)));
  }
  return data;
}

std::string ZipArchive::obstacle(const Context& context, const Entry& entry) {
  if (!entry.is_deflated) {
    return "it is encrypted, or compressed with another method than deflate";
  }
  return std::max(entry.size, entry.stored_size) <= codec::max_chunk_bytes
             ? lacking_codec(context, "gzip")
             : fmt::format("it is compressed as one stream of {}, and the limit is {}", sdk::size_text(entry.size),
                           sdk::size_text(codec::max_chunk_bytes));
}

std::shared_ptr<const io::Chunk> ZipArchive::unpacked(const Context& context, const Entry& entry) {
  return std::make_shared<Unpacked>(context, state_->file.file(), entry, offset_of(entry));
}

}  // namespace tenon::table
