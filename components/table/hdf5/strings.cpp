#include "strings.hpp"

#include <algorithm>

namespace tenon::table::hdf5 {
namespace {

class NulPadded final : public RowSource {
 public:
  NulPadded(std::shared_ptr<const RowSource> stored, std::size_t element_bytes, std::vector<PaddedString> strings)
      : stored_(std::move(stored)), element_bytes_(element_bytes), strings_(std::move(strings)) {}

  void gather(const RowBatch& batch) const override {
    stored_->gather(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      for (std::size_t element = 0; element < batch.row_bytes(); element += element_bytes_) {
        pad(reinterpret_cast<char*>(batch.target(i)) + element);
      }
    }
  }

  [[nodiscard]] bool is_cached(const RowBatch& batch) const override { return stored_->is_cached(batch); }
  [[nodiscard]] bool allows_row_cache() const override { return stored_->allows_row_cache(); }
  void require_unchanged(const RowBatch& batch) const override { stored_->require_unchanged(batch); }

 private:
  void pad(char* element) const {
    for (const auto& [offset, size, has_spaces] : strings_) {
      const std::string_view text(element + offset, size);
      const std::size_t length = has_spaces ? text.find_last_not_of(' ') + 1 : std::min(text.find('\0'), size);
      std::fill_n(element + offset + length, size - length, '\0');
    }
  }

  std::shared_ptr<const RowSource> stored_;
  std::size_t element_bytes_;
  std::vector<PaddedString> strings_;
};

}  // namespace

std::shared_ptr<const RowSource> with_nul_padding(std::shared_ptr<const RowSource> stored, std::size_t element_bytes,
                                                  std::vector<PaddedString> strings) {
  return std::make_shared<NulPadded>(std::move(stored), element_bytes, std::move(strings));
}

}  // namespace tenon::table::hdf5
