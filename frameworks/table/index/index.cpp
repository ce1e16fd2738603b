#include <fmt/core.h>

#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/index.hpp>

#include "frameworks/table/index/mapped_index.hpp"

namespace tenon {
namespace {

using table::KeyColumn;
using table::MappedIndex;

Dataset open_keys(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options) {
  if (!options.scales.empty()) {
    throw Error(Code::invalid_argument, "keys have no scales");
  }
  if (options.layout || options.member.find('*') != std::string::npos) {
    return Table::join(context, sources, options);
  }
  return Dataset::join(context, sources,
                       {std::vector(options.member.empty() ? 0U : 1U, options.member), options.subset, options.format});
}

}  // namespace

struct Index::Shared {
  Shared(const Context& given, const std::vector<std::string>& sources, const OpenOptions& options)
      : context(given), column(given, open_keys(given, sources, options)), version(column, options) {
    map();
  }

  void map() const {
    auto other = std::make_shared<const MappedIndex>(table::map_index(context, column, version));
    const std::scoped_lock lock(mutex);
    mapped.swap(other);
  }

  [[nodiscard]] std::shared_ptr<const MappedIndex> current() const {
    const std::scoped_lock lock(mutex);
    return mapped;
  }

  void check(bool are_integers, std::size_t keys, std::size_t ids) const {
    const auto kind = [](bool integers) { return integers ? "integers" : "text or bytes"; };
    if (keys != 0 && are_integers != column.has_integers()) {
      throw Error(Code::invalid_argument,
                  fmt::format("{}: its keys are {}, and these are {}", sdk::printable(column.dataset().source()),
                              kind(!are_integers), kind(are_integers)));
    }
    if (keys != ids) {
      throw Error(Code::invalid_argument,
                  fmt::format("there are {}, but room for {}", sdk::counted(keys, "key"), sdk::counted(ids, "id")));
    }
  }

  void find(std::span<const std::string_view> keys, std::span<std::int64_t> ids) const {
    std::vector<std::string_view> unpadded(column.is_padded() ? keys.size() : 0);
    std::ranges::transform(keys.first(unpadded.size()), unpadded.begin(), table::without_padding);
    keys = column.is_padded() ? unpadded : keys;
    for (int tries = 1; !current()->find(context, keys, ids); ++tries) {
      if (tries == 3) {
        throw Error(Code::io, sdk::printable(column.dataset().source()) + ": the files of its index cannot be read");
      }
      map();
    }
  }

  Context context;
  KeyColumn column;
  table::KeyVersion version;
  mutable sdk::ForkSafeMutex mutex;
  mutable std::shared_ptr<const MappedIndex> mapped;
};

Index::Index(const Context& context, std::string_view source, const OpenOptions& options)
    : Index(join(context, std::vector{std::string(source)}, options)) {}

Index Index::join(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options) {
  return Index(std::make_shared<const Shared>(context, sources, options));
}

const std::string& Index::source() const noexcept { return shared_->column.dataset().source(); }

const std::string& Index::version() const noexcept { return shared_->column.dataset().version(); }

std::uint64_t Index::rows() const noexcept { return shared_->column.dataset().rows(); }

bool Index::has_integer_keys() const noexcept { return shared_->column.has_integers(); }

void Index::find(std::span<const std::string_view> keys, std::span<std::int64_t> ids) const {
  shared_->check(false, keys.size(), ids.size());
  shared_->find(keys, ids);
}

void Index::find(const Values& keys, std::span<std::int64_t> ids) const {
  if (!table::is_key_type(keys.dtype())) {
    throw Error(Code::invalid_argument,
                "a key is an integer, or text or bytes, and not " + sdk::quote(keys.dtype().name()));
  }
  shared_->check(table::number_of(keys.dtype()).has_value(), keys.size(), ids.size());
  // NumPy's bytes of the same width as raw keys are those, with any zeros at their end.
  const DType& own = shared_->column.field().dtype;
  const bool are_raw =
      own.descr().starts_with("|V") && keys.dtype().descr()[1] == 'S' && keys.dtype().size() == own.size();
  shared_->find(table::keys_of(shared_->context, are_raw ? Values(own, keys.bytes()) : keys).views, ids);
}

}  // namespace tenon
