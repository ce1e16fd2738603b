// Keys as bytes, which are equal exactly if the keys are.
#pragma once

#include <functional>

#include <tenon/table/dataset.hpp>

namespace tenon::table {

struct Keys {
  std::vector<std::string_view> views;
  std::vector<char> storage{};  ///< What they lie in, if they had to be worked out.
};

/// Whether `keys_of` takes that type.
bool is_key_type(const DType& dtype);
/// They may lie in `values`.
Keys keys_of(const Context& context, const Values& values);
/// NumPy pads its strings with zero bytes, and ignores those.
std::string_view without_padding(std::string_view key);

/// The member of a source that an index is of.
class KeyColumn {
 public:
  /// Throws `Code::invalid_argument` unless it has one member, of integers, text or bytes.
  KeyColumn(Context context, Dataset dataset);

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] const Field& field() const { return dataset_.type().children.front(); }
  [[nodiscard]] bool has_integers() const { return has_integers_; }
  /// Its keys are NumPy's strings, so those that are looked for count `without_padding` too.
  [[nodiscard]] bool is_padded() const {
    return std::string_view("SU").find(field().dtype.descr()[1]) != std::string_view::npos;
  }

  /// Calls `take` for each row that is not null, in order, and in bounded memory.
  void scan(const std::function<void(std::uint64_t row, std::string_view key)>& take) const;
  /// For messages.
  [[nodiscard]] std::string shown(std::string_view key) const;

 private:
  Context context_;
  Dataset dataset_;
  bool has_integers_;
};

}  // namespace tenon::table
