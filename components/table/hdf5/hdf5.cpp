// HDF5: each dataset is a member. libhdf5 says where its bytes are, and reads none of them.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "chunks.hpp"
#include "driver.hpp"
#include "types.hpp"

namespace tenon::table::hdf5 {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

/// It takes `extents` by reference, so the call that gives `rank` may fill them.
std::vector<std::uint64_t> first(const Extents& extents, int rank) { return {extents.begin(), extents.begin() + rank}; }

class Dataset {
 public:
  Dataset(File& file, hid_t id, const Location& location)
      : file_(&file),
        id_(id),
        location_(&location),
        type_(file.check(H5Dget_type(id))),
        creation_(file.check(H5Dget_create_plist(id))) {
    Extents extents{};
    extents_ = first(extents, file.check(H5Sget_simple_extent_dims(Id(H5Dget_space(id)), extents.data(), nullptr)));
  }

  Member member(const std::string& name) {
    const bool holds_arrays = H5Tget_class(type_) == H5T_ARRAY;
    const auto dtype = dtype_of(Id(holds_arrays ? H5Tget_super(type_) : H5Tcopy(type_)));
    Member member{name, dtype.value_or("V0"), extents_};
    if (Extents inner{}; holds_arrays && !extents_.empty()) {
      const int rank = file_->check(H5Tget_array_dims2(type_, inner.data()));
      member.shape.insert(member.shape.end(), inner.begin(), inner.begin() + rank);
    }
    if (!dtype) {
      member.problem = "its elements differ in length, or have a type that NumPy lacks";
    } else if (bytes_in(member.shape, dtype->size()) == 0) {
      member.segments = {{*location_->file}};
    } else if (const std::string cause = obstacle(); !cause.empty()) {
      member.problem = needs_converting(
          cause, fmt::format("import h5py, numpy as np; np.savez('converted.npz', **{{{1}: h5py.File({0})[{1}][()]}})",
                             location_->in_python(), sdk::python_string(name)));
    } else if (H5Pget_layout(creation_) == H5D_CONTIGUOUS) {
      member.segments = {{*location_->file, file_->check(H5Dget_offset(id_))}};
    } else if (location_->use != Use::listing) {
      place_chunks(file_->context(), member, *location_->file, find_chunks());
    }
    return member;
  }

 private:
  [[nodiscard]] std::string obstacle() const {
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
    H5Pget_fill_value(creation_, type_, chunks.fill.data());  // Without one it stays zero.
    const auto room = std::make_unique_for_overwrite<std::byte[]>(chunk_bytes);
    std::uint64_t written = 0;
    std::vector<std::uint64_t> chunk(grid.size());
    do {
      sdk::interruption_point();
      std::ranges::transform(chunk, chunks.shape, start.begin(), std::multiplies());
      const auto offset = file_->find_chunk(id_, start.data(), room.get());
      if (offset && !sdk::lies_within(location_->file->size(), *offset, chunk_bytes)) {
        refuse("it is truncated: a chunk lies past its end");
      }
      chunks.offsets.push_back(offset.value_or(Chunks::unwritten));
      written += offset.value_or(Chunks::unwritten) != Chunks::unwritten ? 1U : 0U;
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
  Id type_;
  Id creation_;
  std::vector<std::uint64_t> extents_;
};

Id open_object(File& file, const std::string& name) {
  return file.reading([&] { return Id(H5Oopen(file.id(), name.c_str(), H5P_DEFAULT)); });
}

/// A name that leads somewhere spares the walk through the whole file.
std::vector<std::string> names_in(File& file, const Location& location) {
  std::vector<std::string> names{std::string(location.member.substr(location.member.starts_with('/') ? 1 : 0))};
  if (!names.front().empty() && open_object(file, names.front()) >= 0) {
    return names;
  }
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* to) noexcept {
    static_cast<std::vector<std::string>*>(to)->emplace_back(name);
    return 0;
  };
  // In any other order, libhdf5 1.10 makes a table of the links, and crashes as it frees one that damage cut short.
  file.check(file.reading([&] {
    names.clear();
    return H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_NATIVE, add, &names);
  }));
  std::erase_if(names, [&](const std::string& name) { return !location.wants(name); });
  return names;
}

class Hdf5 final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    File file(context(), HeaderReader(*location.file, location.head));
    std::vector<Member> members;
    for (const std::string& name : names_in(file, location)) {
      const Id object = open_object(file, name);
      if (object < 0) {
        members.push_back(
            {name,
             "V0",
             {},
             {},
             {},
             "it is damaged, too new, or a link that leads nowhere or to another file; " + File::last_error()});
      } else if (H5Iget_type(object) == H5I_DATASET) {
        members.push_back(Dataset(file, object, location).member(name));
      }
      file.rethrow_read_error();
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table::hdf5

TENON_COMPONENT(tenon::table::hdf5::Hdf5,
                {.name = "hdf5",
                 .priority = 40,
                 .summary = "HDF5 datasets that are not compressed",
                 .version = TENON_VERSION,
                 .keys = "magic:%89HDF,magic@512:%89HDF,magic@1024:%89HDF,magic@2048:%89HDF,suffix:.h5,suffix:.hdf5"});
