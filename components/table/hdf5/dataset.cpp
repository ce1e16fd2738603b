#include "dataset.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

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
    const std::size_t element_bytes = H5Tget_size(type_);
    if (H5Pget_layout(creation_) == H5D_CONTIGUOUS) {
      member.segments = {{file, file_->check(H5Dget_offset(id_)), extents_.front()}};
    } else {
      place_chunks(*file_, id_, stored_, file, grid(), member);
    }
    if (std::vector<PaddedString> strings = padded_strings_in(type_); !strings.empty()) {
      member.source = with_nul_padding(file_->context(), file, layout_of(member), element_bytes, std::move(strings));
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

  Grid grid() {
    Extents chunk{};
    Grid grid{extents_,
              first(chunk, file_->check(H5Pget_chunk(creation_, H5S_MAX_RANK, chunk.data()))),
              {},
              std::vector<std::byte>(H5Tget_size(type_))};
    if (has_fill_value()) {
      H5Pget_fill_value(creation_, type_, grid.fill.data());
    }
    return grid;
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
