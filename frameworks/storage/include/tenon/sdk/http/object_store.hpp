// A start for a component that reads and lists a store whose directories are only the prefixes of names.
#pragma once

#include <optional>

#include <tenon/storage/component.hpp>

namespace tenon::storage::http {

class TENON_API ObjectStore : public Component {
 public:
  using Component::Component;

  [[nodiscard]] Capabilities capabilities() const override { return {.list = true}; }
  std::unique_ptr<Input> open(const Uri& uri) final;
  Entry stat(const Uri& uri) final;
  Pages list(const Uri& directory) final;

 protected:
  struct Page {
    std::vector<Entry> entries{};
    std::string next{};   ///< Empty after the last.
    bool exists = false;  ///< The directory does, even if it has no entries.
  };

  /// These two throw `Code::not_found` unless it is an object. They get no URI that ends in a slash.
  virtual std::unique_ptr<Input> open_object(const Uri& uri) = 0;
  virtual Entry stat_object(const Uri& uri) = 0;
  /// `token` is empty, or the `next` of the page before.
  virtual Page list_page(const Uri& directory, const std::string& token) = 0;

 private:
  /// The first page from `token` on that has entries, or else the last.
  Page next_entries(const Uri& directory, std::string token);
  /// Returns what `call` gives for an object, or nothing for a directory.
  template <class Call>
  auto unless_directory(const Uri& uri, Call call) -> std::optional<decltype(call())>;
  [[nodiscard]] Error no_directory(const Uri& uri) const;
};

}  // namespace tenon::storage::http
