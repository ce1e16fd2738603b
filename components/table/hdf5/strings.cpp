#include "strings.hpp"

#include <algorithm>

#include <tenon/sdk/file_rows.hpp>

namespace tenon::table::hdf5 {
namespace {

class NulPadded final : public FileRows {
 public:
  NulPadded(const Context& context, storage::Reader file, std::shared_ptr<const io::Layout> stored,
            std::size_t element_bytes, std::vector<PaddedString> strings)
      : FileRows(std::move(file)),
        stored_(context, std::move(stored)),
        element_bytes_(element_bytes),
        strings_(std::move(strings)) {}

  void gather(const RowBatch& batch) const override {
    stored_.gather(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      for (std::size_t element = 0; element < batch.row_bytes(); element += element_bytes_) {
        pad(reinterpret_cast<char*>(batch.target(i)) + element);
      }
    }
  }

 private:
  void pad(char* element) const {
    for (const auto& [offset, size, has_spaces] : strings_) {
      const std::string_view text(element + offset, size);
      const std::size_t length = has_spaces ? text.find_last_not_of(' ') + 1 : std::min(text.find('\0'), size);
      std::fill_n(element + offset + length, size - length, '\0');
    }
  }

  io::Executor stored_;
  std::size_t element_bytes_;
  std::vector<PaddedString> strings_;
};

}  // namespace

std::shared_ptr<const RowSource> with_nul_padding(const Context& context, storage::Reader file,
                                                  std::shared_ptr<const io::Layout> stored, std::size_t element_bytes,
                                                  std::vector<PaddedString> strings) {
  return std::make_shared<NulPadded>(context, std::move(file), std::move(stored), element_bytes, std::move(strings));
}

}  // namespace tenon::table::hdf5
