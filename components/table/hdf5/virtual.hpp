// Virtual datasets, whose elements are those of other datasets.
#pragma once

#include <tenon/table/component.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {

/// Along one axis: `count` blocks of `block` elements, from `start`, one every `stride`.
struct Slab {
  std::uint64_t start;
  std::uint64_t stride;
  std::uint64_t count;
  std::uint64_t block;
};

/// The selected elements of both datasets correspond in C order. An empty selection stands for all.
struct Mapping {
  std::string file;  ///< "." is the virtual dataset's own.
  std::string dataset;
  std::vector<Slab> source;
  std::vector<Slab> target;
};

struct Virtual {
  std::vector<Mapping> mappings;
  std::vector<std::byte> fill;  ///< One element.
};

/// Throws `Code::bad_format` for a selection that is irregular or has no end.
std::vector<Mapping> mappings_of(File& file, hid_t creation);

struct Source {
  Member member;
  std::string version;  ///< Of its file.
};

using OpenDataset = std::function<Source(const std::string& file, const std::string& dataset)>;

/// `member` has the virtual dataset's type and shape. It opens every source.
std::shared_ptr<const RowSource> virtual_rows(const Context& context, const Member& member, const Virtual& dataset,
                                              const OpenDataset& open);

}  // namespace tenon::table::hdf5
