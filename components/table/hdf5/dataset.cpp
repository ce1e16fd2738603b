#include "dataset.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/file_rows.hpp>
#include <tenon/sdk/text.hpp>

#include "chunks.hpp"
#include "netcdf.hpp"
#include "strings.hpp"

namespace tenon::table::hdf5 {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

/// It takes `extents` by reference, so the call that gives `rank` may fill them.
std::vector<std::uint64_t> first(const Extents& extents, int rank) { return {extents.begin(), extents.begin() + rank}; }

class Dataset {
 public:
  Dataset(File& file, hid_t id, const Location& location, bool is_netcdf)
      : file_(&file),
        id_(id),
        location_(&location),
        is_netcdf_(is_netcdf),
        type_(file.check(H5Dget_type(id))),
        creation_(file.check(H5Dget_create_plist(id))) {
    Extents extents{};
    stored_ =
        first(extents, file.check(H5Sget_simple_extent_dims(Id(H5Dget_space(id)), extents.data(), limits_.data())));
    extents_ = stored_;
    for (std::size_t axis = 0; is_netcdf && axis < extents_.size(); ++axis) {
      extents_[axis] = limits_[axis] == H5S_UNLIMITED ? netcdf::length_of(file, id, axis) : stored_[axis];
    }
  }

  Member member(const std::string& name) {
    const bool holds_arrays = H5Tget_class(type_) == H5T_ARRAY;
    const auto dtype = dtype_of(Id(holds_arrays ? H5Tget_super(type_) : H5Tcopy(type_)));
    Member member{name, dtype.value_or("V0"), extents_};
    if (Extents inner{}; holds_arrays && !extents_.empty()) {
      const int rank = file_->check(H5Tget_array_dims2(type_, inner.data()));
      member.shape.insert(member.shape.end(), inner.begin(), inner.begin() + rank);
    }
    if (is_netcdf_) {
      member.dtype = netcdf::type_of(*file_, id_, member.dtype);
    }
    if (!dtype) {
      member.problem = "its elements differ in length, or have a type that NumPy lacks";
    } else if (!std::equal(stored_.begin(), stored_.end(), limits_.begin(), std::less_equal())) {
      member.problem = "it is damaged: it is larger than its own maximum";
    } else if (bytes_in(member.shape, dtype->size()) == 0) {
      member.segments = {{*location_->file}};
    } else if (const std::string cause = obstacle(); !cause.empty()) {
      member.problem = needs_converting(cause, converter(name));
    } else if (location_->use != Use::listing && !extents_.empty()) {
      place_rows(member);
    }
    return member;
  }

 private:
  [[nodiscard]] std::string converter(const std::string& name) const {
    return fmt::format("import {2}, numpy as np; np.savez('converted.npz', **{{{1}: {2}.{3}({0})[{1}]{4}}})",
                       location_->in_python(), sdk::python_string(name), is_netcdf_ ? "netCDF4" : "h5py",
                       is_netcdf_ ? "Dataset" : "File", is_netcdf_ ? "[...].filled()" : "[()]");
  }

  void place_rows(Member& member) {
    const storage::Reader& file = *location_->file;
    const bool is_contiguous = H5Pget_layout(creation_) == H5D_CONTIGUOUS;
    const std::uint64_t offset = is_contiguous ? file_->check(H5Dget_offset(id_)) : 0;
    const std::size_t element_bytes = H5Tget_size(type_);
    if (std::vector<PaddedString> strings = padded_strings_in(type_); !strings.empty()) {
      const io::Rows rows{offset, bytes_in(std::span(extents_).subspan(1), element_bytes), extents_.front()};
      member.source = with_nul_padding(is_contiguous ? plain_rows(file_->context(), file, rows)
                                                     : rows_of_chunks(file_->context(), file, find_chunks()),
                                       element_bytes, std::move(strings));
    } else if (is_contiguous) {
      member.segments = {{file, offset}};
    } else {
      place_chunks(file_->context(), member, file, find_chunks());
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
    if (const std::string packing = is_netcdf_ ? netcdf::packing_of(*file_, id_) : ""; !packing.empty()) {
      return "its values are packed, as its attribute " + packing + " says";
    }
    if (extents_ != stored_ && !has_fill_value()) {
      return "it is shorter than its dimension, and has no fill value";
    }
    const H5D_layout_t layout = file_->check(H5Pget_layout(creation_));
    if (file_->check(H5Pget_nfilters(creation_)) != 0) {
      return "it is compressed, or has another filter";
    }
    if (layout == H5D_VIRTUAL || file_->check(H5Pget_external_count(creation_)) != 0) {
      return "its data is in other files";
    }
    if (layout == H5D_CONTIGUOUS && H5Dget_storage_size(id_) != bytes_in(extents_, H5Tget_size(type_))) {
      return "it was never written";
    }
    return layout == H5D_COMPACT ? "it is stored inside its header" : "";
  }

  Chunks find_chunks() {
    Extents start{};
    Chunks chunks{extents_, first(start, file_->check(H5Pget_chunk(creation_, H5S_MAX_RANK, start.data()))),
                  std::vector<std::byte>(H5Tget_size(type_))};
    const std::uint64_t chunk_bytes = bytes_in(chunks.shape, chunks.fill.size());
    if (chunks.shape.size() != extents_.size() || chunk_bytes == 0 || chunk_bytes > UINT32_MAX) {
      refuse("it is damaged: the chunks of a dataset do not fit its shape");
    }
    const std::vector<std::uint64_t> grid = chunks.grid();
    if (bytes_in(grid, 1) > max_chunks) {
      refuse(fmt::format("a dataset has {} chunks, and the limit is {}", bytes_in(grid, 1), max_chunks));
    }
    if (has_fill_value()) {
      H5Pget_fill_value(creation_, type_, chunks.fill.data());
    }
    const auto room = std::make_unique_for_overwrite<std::byte[]>(chunk_bytes);
    std::uint64_t written = 0;
    std::vector<std::uint64_t> chunk(grid.size());
    do {
      std::ranges::transform(chunk, chunks.shape, start.begin(), std::multiplies());
      const bool is_inside = std::equal(stored_.begin(), stored_.end(), start.begin(), std::greater());
      const std::uint64_t offset =
          is_inside ? file_->find_chunk(id_, start.data(), room.get()).value_or(Chunks::unwritten) : Chunks::unwritten;
      if (offset != Chunks::unwritten && !sdk::lies_within(location_->file->size(), offset, chunk_bytes)) {
        refuse("it is truncated: a chunk lies past its end");
      }
      chunks.offsets.push_back(offset);
      written += offset != Chunks::unwritten ? 1U : 0U;
    } while (next_position(chunk, grid));
    // A chunk that cannot be found must not pass for one that was never written.
    if (hsize_t count = 0; written != chunks.offsets.size()) {
      const Id space(H5Dget_space(id_));
      file_->check(file_->reading([&] { return H5Dget_num_chunks(id_, space, &count); }));
      if (count != written) {
        refuse(fmt::format("it is damaged: only {} of a dataset's {} chunks can be found", written, count));
      }
    }
    return chunks;
  }

  File* file_;
  hid_t id_;
  const Location* location_;
  bool is_netcdf_;
  Id type_;
  Id creation_;
  Extents limits_{};
  std::vector<std::uint64_t> stored_;
  std::vector<std::uint64_t> extents_;  // netCDF adds fill values to what is stored.
};

}  // namespace

Member member_of(File& file, hid_t dataset, const std::string& name, const Location& location, bool is_netcdf) {
  return Dataset(file, dataset, location, is_netcdf).member(name);
}

}  // namespace tenon::table::hdf5
