#include "virtual.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/chunked_array.hpp>
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::hdf5 {
namespace {

std::vector<Slab> slabs_of(File& file, hid_t space) {
  if (file.check(H5Sget_select_type(space)) == H5S_SEL_ALL) {
    return {};
  }
  std::array<std::array<hsize_t, H5S_MAX_RANK>, 4> it{};
  if (H5Sis_regular_hyperslab(space) <= 0 ||
      H5Sget_regular_hyperslab(space, it[0].data(), it[1].data(), it[2].data(), it[3].data()) < 0) {
    refuse("it is virtual, and picks its sources' elements in an irregular pattern");
  }
  std::vector<Slab> slabs;
  for (std::size_t axis = 0; std::cmp_less(axis, file.check(H5Sget_simple_extent_ndims(space))); ++axis) {
    if (it[2][axis] == H5S_UNLIMITED || it[3][axis] == H5S_UNLIMITED) {
      refuse("it is virtual, and has no fixed shape, since it grows with its sources");
    }
    slabs.push_back({it[0][axis], it[1][axis], it[2][axis], it[3][axis]});
  }
  return slabs;
}

/// Some elements of an array in C order, which are numbered in that order too.
class Selection {
 public:
  Selection(std::vector<Slab> slabs, std::span<const std::uint64_t> shape)
      : slabs_(std::move(slabs)), steps_(c_strides(shape, 1)) {
    for (std::size_t axis = slabs_.empty() ? 0 : shape.size(); axis < shape.size(); ++axis) {
      slabs_.push_back({0, 1, 1, shape[axis]});
    }
    for (std::size_t axis = 0; Slab & slab : slabs_) {
      const std::uint64_t count = bytes_in(std::array{slab.count}, slab.block);
      slab = slab.count <= 1 || slab.stride == slab.block
                 ? Slab{slab.start, std::max<std::uint64_t>(count, 1), 1, count}
                 : slab;
      if (slabs_.size() != shape.size() || slab.stride < slab.block ||
          io::Rows{slab.start, slab.block, slab.count, slab.stride}.end() > shape[axis++]) {
        refuse("it is virtual, and takes elements that lie outside a dataset");
      }
      size_ = bytes_in(std::array{size_}, count);
    }
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const Slab& rows() const { return slabs_.front(); }

  /// Where the `element`-th is in the array, and how many more of the selection follow it there, with it.
  [[nodiscard]] io::ByteRange run_at(std::uint64_t element) const {
    io::ByteRange run{0, 1};
    bool is_whole = true;  // The inner axes are.
    for (std::size_t axis = slabs_.size(); axis-- > 0;) {
      const Slab& slab = slabs_[axis];
      const std::uint64_t index = element % (slab.count * slab.block);
      element /= slab.count * slab.block;
      run.offset += (slab.start + index / slab.block * slab.stride + index % slab.block) * steps_[axis];
      run.size += is_whole ? (slab.block - 1 - index % slab.block) * steps_[axis] : 0;
      is_whole &= axis != 0 && slab.block * steps_[axis] == steps_[axis - 1];
    }
    return run;
  }

 private:
  std::vector<Slab> slabs_;
  std::vector<std::uint64_t> steps_;
  std::uint64_t size_ = 1;
};

class VirtualRows final : public RowSource {
 public:
  struct Part {
    StoredBytes bytes;
    Selection source;
    Selection target;
  };

  VirtualRows(std::vector<Part> parts, std::vector<std::byte> fill, std::string version)
      : parts_(std::move(parts)), fill_(std::move(fill)), version_(std::move(version)) {}

  [[nodiscard]] std::string version() const override { return version_; }

  // Where mappings overlap, the later one counts.
  void gather(const RowBatch& batch) const override {
    std::vector<io::Wanted> rows;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      rows.push_back({static_cast<std::uint64_t>(batch.ids()[i]), batch.target(i)});
      fill_with(fill_, {batch.target(i), batch.row_bytes()});
    }
    std::ranges::sort(rows, {}, &io::Wanted::row);
    for (const Part& part : parts_) {
      const Slab& slab = part.target.rows();
      std::vector<io::Read> reads;
      for (auto it = std::ranges::lower_bound(rows, slab.start, {}, &io::Wanted::row);
           it != rows.end() && (it->row - slab.start) / slab.stride < slab.count; ++it) {
        if (const std::uint64_t row = it->row - slab.start; row % slab.stride < slab.block) {
          add_reads(part, row / slab.stride * slab.block + row % slab.stride, {it->target, batch.row_bytes()}, reads);
        }
      }
      if (!reads.empty()) {
        (*part.bytes.reader)(reads);
      }
    }
  }

 private:
  /// For the `index`-th of the rows that the part has elements of.
  void add_reads(const Part& part, std::uint64_t index, std::span<std::byte> row, std::vector<io::Read>& reads) const {
    const std::uint64_t each = part.target.size() / (part.target.rows().count * part.target.rows().block);
    for (std::uint64_t element = index * each, end = element + each; element < end;) {
      const io::ByteRange from = part.source.run_at(element);
      const io::ByteRange to = part.target.run_at(element);
      const std::uint64_t count = std::min({from.size, to.size, end - element});
      reads.push_back(
          {from.offset * fill_.size(), row.subspan(to.offset * fill_.size() % row.size(), count * fill_.size())});
      element += count;
    }
  }

  std::vector<Part> parts_;
  std::vector<std::byte> fill_;
  std::string version_;
};

}  // namespace

std::vector<Mapping> mappings_of(File& file, hid_t creation) {
  std::size_t count = 0;
  file.check(H5Pget_virtual_count(creation, &count));
  std::vector<Mapping> mappings;
  for (std::size_t i = 0; i < count; ++i) {
    const auto name = [&](auto get) {
      std::string text(static_cast<std::size_t>(file.check(get(creation, i, nullptr, 0))), '\0');
      file.check(get(creation, i, text.data(), text.size() + 1));
      for (std::size_t at = 0; (at = text.find("%%", at)) != std::string::npos;) {
        text.erase(at++, 1);
      }
      return text;
    };
    if (const Id target(file.check(H5Pget_virtual_vspace(creation, i))); H5Sget_select_type(target) != H5S_SEL_NONE) {
      mappings.push_back({name(H5Pget_virtual_filename), name(H5Pget_virtual_dsetname), {}, slabs_of(file, target)});
      mappings.back().source = slabs_of(file, Id(file.check(H5Pget_virtual_srcspace(creation, i))));
    }
  }
  return mappings;
}

std::shared_ptr<const RowSource> virtual_rows(const Context& context, const Member& member, const Virtual& dataset,
                                              const OpenDataset& open) {
  std::map<std::pair<std::string, std::string>, std::pair<StoredBytes, std::vector<std::uint64_t>>> sources;
  std::vector<VirtualRows::Part> parts;
  std::string versions;
  for (const Mapping& mapping : dataset.mappings) {
    const auto [entry, is_new] = sources.try_emplace({mapping.file, mapping.dataset});
    if (is_new) {
      const auto [source, version] = open(mapping.file, mapping.dataset);
      versions += version + (source.source ? source.source->version() : "");
      entry->second = {bytes_of(context, source), source.shape};
      if (source.dtype != member.dtype) {
        refuse(fmt::format("it is virtual, and has the type {}, but a source in {} has {}", member.dtype.name(),
                           sdk::quote(mapping.file), source.dtype.name()));
      }
    }
    const VirtualRows::Part part{
        entry->second.first, {mapping.source, entry->second.second}, {mapping.target, member.shape}};
    if (part.source.size() != part.target.size()) {
      refuse(fmt::format("it is virtual, and a source in {} has changed its shape", sdk::quote(mapping.file)));
    }
    parts.insert(parts.end(), part.target.size() == 0 ? 0 : 1, part);
  }
  return std::make_shared<VirtualRows>(std::move(parts), dataset.fill, sdk::digest(versions));
}

}  // namespace tenon::table::hdf5
