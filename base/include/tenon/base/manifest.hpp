// A component's description of itself, encoded at compile time as an ELF note.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include <tenon/base/api.hpp>
#include <tenon/base/param.hpp>
#include <tenon/base/topology.hpp>

namespace tenon {

/// Changes whenever components must be rebuilt because of a change in the base or the SDK.
inline constexpr int base_abi = 3;

/// What a component declares, besides its parameters.
struct About {
  std::string_view name{};  ///< Lower-case letters, digits and `_`.
  int priority = 0;         ///< The highest rank that `query()` can give.
  std::string_view summary{};
  std::string_view version{};
  Hardware hardware{};
  std::string_view keys{};  ///< What it serves where the choice is per use, such as URI schemes; comma-separated.
  bool intrusive = false;   ///< Loading it changes the process, so do that only for its hardware or on request.
  bool layer = false;       ///< It wraps the component that is selected, once `<framework>_base_layers` names it.
};

namespace detail {

inline constexpr std::array<char, 8> note_owner{"Tenon"};
inline constexpr std::uint32_t note_owner_size = 6;
inline constexpr std::uint32_t note_type = 1;

/// Writes `key\0value\0` pairs, or only counts their bytes when it has nowhere to write.
class ManifestWriter {
 public:
  constexpr explicit ManifestWriter(std::span<char> out) : out_(out) {}

  constexpr void text(std::string_view key, std::string_view value) {
    put(key);
    put(value);
  }

  /// Sixteen hex digits of the value's bits, which is the one notation that serves integers and doubles alike.
  constexpr void number(std::string_view key, std::int64_t value) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::array<char, 16> digits{};
    for (std::size_t i = 0; i < digits.size(); ++i) {
      digits[i] = hex[(static_cast<std::uint64_t>(value) >> (60 - 4 * i)) & 15U];
    }
    text(key, {digits.data(), digits.size()});
  }

  constexpr void literal(std::string_view key, const ParamInfo::Literal& value) {
    if (std::holds_alternative<std::string_view>(value)) {
      text(key, std::get<std::string_view>(value));
    } else if (std::holds_alternative<double>(value)) {
      number(key, std::bit_cast<std::int64_t>(std::get<double>(value)));
    } else if (std::holds_alternative<bool>(value)) {
      number(key, std::get<bool>(value) ? 1 : 0);
    } else {
      number(key, std::get<std::int64_t>(value));
    }
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }

 private:
  constexpr void put(std::string_view word) {
    for (std::size_t i = 0; !out_.empty() && i < word.size(); ++i) {
      out_[size_ + i] = word[i];
    }
    size_ += word.size() + 1;
  }

  std::span<char> out_;  // Not a pointer, which GCC cannot compare with null at compile time under UBSan.
  std::size_t size_ = 0;
};

template <std::size_t Params>
struct Declaration {
  std::string_view framework;
  int framework_abi;
  About about;
  std::array<ParamInfo, Params> params;

  /// Returns the size. `out` is empty or zero-filled.
  constexpr std::size_t encode(std::span<char> out = {}) const {
    ManifestWriter writer(out);
    writer.number("base_abi", base_abi);
    writer.text("framework", framework);
    writer.number("framework_abi", framework_abi);
    writer.text("name", about.name);
    writer.number("priority", about.priority);
    writer.text("summary", about.summary);
    writer.text("version", about.version);
    writer.text("sdk", TENON_VERSION);
    writer.text("hardware", about.hardware.name);
    writer.text("hardware_pci", about.hardware.pci);
    writer.text("hardware_files", about.hardware.files);
    writer.text("keys", about.keys);
    writer.number("intrusive", about.intrusive ? 1 : 0);
    writer.number("layer", about.layer ? 1 : 0);
    for (const ParamInfo& param : params) {
      writer.text("param", param.name);
      writer.number("type", static_cast<int>(param.type));
      writer.literal("default", param.fallback);
      writer.literal("min", param.min);
      writer.literal("max", param.max);
      writer.text("choices", param.choices);
      writer.number("level", param.level);
      writer.text("synonyms", param.synonyms);
      writer.number("secret", param.secret ? 1 : 0);
      writer.text("help", param.help);
    }
    return writer.size();
  }
};

template <class Class, class... T>
constexpr Declaration<sizeof...(T)> declare(const About& about, const Param<T>&... params) {
  return {Class::framework_name, Class::framework_abi, about, {params.info()...}};
}

template <std::size_t Bytes>
struct Note {
  std::uint32_t owner_size = note_owner_size;
  std::uint32_t size = Bytes;
  std::uint32_t type = note_type;
  std::array<char, 8> owner = note_owner;
  std::array<char, (Bytes + 3) / 4 * 4> bytes{};

  template <std::size_t Params>
  constexpr explicit Note(const Declaration<Params>& declaration) {
    declaration.encode(bytes);
  }

  [[nodiscard]] constexpr std::string_view manifest() const { return {bytes.data(), Bytes}; }
};

}  // namespace detail
}  // namespace tenon
