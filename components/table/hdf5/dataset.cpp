#include "dataset.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "chunks.hpp"
#include "netcdf.hpp"
#include "strings.hpp"

namespace tenon::table::hdf5 {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

/// It takes `extents` by reference, so the call that gives `rank` may fill them.
std::vector<std::uint64_t> first(const Extents& extents, int rank) { return {extents.begin(), extents.begin() + rank}; }

class RowsInMemory final : public RowSource {
 public:
  explicit RowsInMemory(std::vector<std::byte> rows) : rows_(std::move(rows)) {}

  void gather(const RowBatch& batch) const override {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::memcpy(batch.target(i), &rows_[static_cast<std::size_t>(batch.ids()[i]) * batch.row_bytes()],
                  batch.row_bytes());
    }
  }

 private:
  std::vector<std::byte> rows_;
};

class Dataset {
 public:
  Dataset(File& file, hid_t id, Reading& reading)
      : file_(&file),
        id_(id),
        reading_(&reading),
        type_(file.check(H5Dget_type(id))),
        creation_(file.check(H5Dget_create_plist(id))) {
    Extents extents{};
    stored_ =
        first(extents, file.check(H5Sget_simple_extent_dims(Id(H5Dget_space(id)), extents.data(), limits_.data())));
    extents_ = stored_;
    for (std::size_t axis = 0; reading.is_netcdf && axis < extents_.size(); ++axis) {
      extents_[axis] = limits_[axis] == H5S_UNLIMITED ? netcdf::length_of(file, id, axis) : stored_[axis];
    }
  }

  Member member(const std::string& name) {
    const bool holds_arrays = H5Tget_class(type_) == H5T_ARRAY;
    const auto dtype = has_heap_strings_ ? DType(fmt::format("V{}", element_bytes_))
                                         : dtype_of(Id(holds_arrays ? H5Tget_super(type_) : H5Tcopy(type_)));
    Member member{name, dtype.value_or("V0"), extents_};
    if (Extents inner{}; holds_arrays && !extents_.empty()) {
      const int rank = file_->check(H5Tget_array_dims2(type_, inner.data()));
      member.shape.insert(member.shape.end(), inner.begin(), inner.begin() + rank);
    }
    if (reading_->is_netcdf) {
      member.dtype = netcdf::type_of(*file_, id_, member.dtype);
    }
    member.problem = dtype ? obstacle() : "its elements differ in length, or have a type that NumPy lacks";
    if (!member.problem.empty() || extents_.empty()) {
      return member;
    }
    const bool is_text = has_heap_strings_ && (reading_->is_netcdf || H5Tget_cset(type_) == H5T_CSET_UTF8);
    if (has_heap_strings_ && layout_ == H5D_COMPACT && bytes_in(extents_, 1) != 0) {
      return strings_in_header(*file_, id_, member, is_text);
    }
    place_rows(member);
    if (!member.problem.empty()) {
      return member;
    }
    if (has_heap_strings_) {
      return strings_in_heap(*file_, member, is_text);
    }
    if (auto strings = padded_strings_in(type_); !strings.empty() && bytes_in(member.shape, 1) != 0) {
      member.source = with_nul_padding(file_->context(), member, element_bytes_, std::move(strings));
    }
    return reading_->is_netcdf && netcdf::is_packed(*file_, id_) ? netcdf::unpacked(*file_, id_, member) : member;
  }

 private:
  void place_rows(Member& member) {
    const storage::Reader& file = file_->object();
    const std::uint64_t bytes = bytes_in(extents_, element_bytes_);
    std::vector<codec::Stage> filters;
    std::vector<Mapping> mappings;
    try {
      filters = filters_of(*file_, creation_);
      mappings = layout_ == H5D_VIRTUAL ? mappings_of(*file_, creation_) : mappings;
    } catch (const Error& error) {
      member.problem = error.code() == Code::bad_format ? error.what() : throw;
      return;
    }
    if (bytes == 0) {
      member.segments = {{file}};
    } else if (reading_->is_listing || (layout_ == H5D_CONTIGUOUS && H5Dget_storage_size(id_) == 0)) {
      member.layout = grid_layout(file.chunk(), {extents_, extents_, c_strides(extents_, element_bytes_), fill()});
    } else if (layout_ == H5D_CHUNKED) {
      Extents chunk{};
      const int rank = file_->check(H5Pget_chunk(creation_, H5S_MAX_RANK, chunk.data()));
      place_chunks(*file_, id_, stored_, {extents_, first(chunk, rank), {}, fill()}, std::move(filters), member);
    } else if (layout_ == H5D_VIRTUAL) {
      reading_->virtuals[member.name] = {std::move(mappings), fill()};
      member.problem = "it is virtual";
    } else if (H5Dget_storage_size(id_) != bytes || (layout_ == H5D_COMPACT && bytes > UINT16_MAX)) {
      member.problem = "it is damaged: its data has another size than its shape and type need";
    } else if (layout_ == H5D_COMPACT) {
      std::vector<std::byte> rows(bytes);
      file_->check(file_->reading([&] { return H5Dread(id_, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows.data()); }));
      member.source = std::make_shared<RowsInMemory>(std::move(rows));
    } else {
      member.segments = {{file, file_->check(H5Dget_offset(id_)), extents_.front()}};
    }
  }

  /// Otherwise h5py gives zeros for what was never written.
  [[nodiscard]] bool has_fill_value() const {
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t value = H5D_FILL_VALUE_UNDEFINED;
    H5Pget_fill_time(creation_, &time);
    H5Pfill_value_defined(creation_, &value);
    return time != H5D_FILL_TIME_NEVER && value == H5D_FILL_VALUE_USER_DEFINED;
  }

  [[nodiscard]] std::string obstacle() const {
    if (!std::equal(stored_.begin(), stored_.end(), limits_.begin(), std::less_equal())) {
      return "it is damaged: it is larger than its own maximum";
    }
    if (extents_ != stored_ && (layout_ != H5D_CHUNKED || !(has_fill_value() || has_heap_strings_))) {
      return "it is shorter than its dimension, and has no fill value";
    }
    if (file_->check(H5Pget_external_count(creation_)) != 0) {
      return "its data is in external files, which have no format";
    }
    const bool is_indirect = has_heap_strings_ || H5Tget_class(type_) == H5T_ARRAY ||
                             (reading_->is_netcdf && netcdf::is_packed(*file_, id_));
    if (layout_ == H5D_VIRTUAL && is_indirect) {
      return "it is virtual, and has arrays, strings of variable length or packed numbers as its elements";
    }
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    return has_heap_strings_ && has_fill_text() &&
                   (H5Dget_space_status(id_, &status) < 0 || status != H5D_SPACE_STATUS_ALLOCATED ||
                    extents_ != stored_)
               ? "some of its strings may be unwritten, and their fill value is not empty"
               : "";
  }

  [[nodiscard]] bool has_fill_text() const {
    char* text = nullptr;
    if (has_fill_value()) {
      H5Pget_fill_value(creation_, type_, static_cast<void*>(&text));
    }
    const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
    return text != nullptr && *text != '\0';
  }

  [[nodiscard]] std::vector<std::byte> fill() const {
    std::vector<std::byte> element(element_bytes_);
    if (has_fill_value() && !has_heap_strings_) {
      H5Pget_fill_value(creation_, type_, element.data());
    }
    return element;
  }

  File* file_;
  hid_t id_;
  Reading* reading_;
  Id type_;
  Id creation_;
  H5D_layout_t layout_ = file_->check(H5Pget_layout(creation_));
  bool has_heap_strings_ = H5Tget_class(type_) == H5T_STRING && H5Tis_variable_str(type_) > 0;
  std::size_t element_bytes_ = has_heap_strings_ ? Heap(*file_).reference_bytes() : H5Tget_size(type_);
  Extents limits_{};
  std::vector<std::uint64_t> stored_;
  std::vector<std::uint64_t> extents_;  // netCDF adds fill values to what is stored.
};

}  // namespace

Member member_of(File& file, hid_t dataset, const std::string& name, Reading& reading) {
  return Dataset(file, dataset, reading).member(name);
}

}  // namespace tenon::table::hdf5
