// The base class of all components, and the macros that declare one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <tenon/base/api.hpp>
#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/base/manifest.hpp>

namespace tenon {

/// A component's verdict on this node. Make one with `qualified`, `disqualified` or `faulty`.
struct Rank {
  bool usable = false;
  bool fault = false;
  std::optional<int> priority{};
  std::string reason{};
  std::string remedy{};
};

/// A framework's interface derives from this, and adds `static constexpr` members `framework_name` and
/// `framework_abi`. Each context makes its own instance, and uses it from any thread.
class TENON_API Component {
 public:
  explicit Component(const ComponentSetup& setup);
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component();

  /// Tries the real facility. It is called once, before any other method; throwing counts as `faulty`.
  /// The reason must be the same on every run, since `tenon_info --diff` compares it.
  virtual Rank query() { return qualified(); }

  /// "framework/component"
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// The component that is under all layers. That is this one, unless it is a layer.
  [[nodiscard]] const Component& innermost() const noexcept;
  /// The names from this one inwards, as in "log > s3".
  [[nodiscard]] std::string stack() const;

 protected:
  /// Usable, at the declared priority.
  static Rank qualified(std::string reason = {}) { return {.usable = true, .reason = std::move(reason)}; }
  /// Usable, but worth less here than declared.
  static Rank qualified(int priority, std::string reason) {
    return {.usable = true, .priority = priority, .reason = std::move(reason)};
  }
  /// Not usable, which is normal for this kind of node or job.
  static Rank disqualified(std::string reason, std::string remedy = {}) {
    return {.reason = std::move(reason), .remedy = std::move(remedy)};
  }
  /// Not usable because something is broken. Users are warned if the component's hardware is present.
  static Rank faulty(std::string reason, std::string remedy = {}) {
    return {.fault = true, .reason = std::move(reason), .remedy = std::move(remedy)};
  }

  /// The value of a parameter that the component's declaration lists.
  template <class T>
  [[nodiscard]] typename Param<T>::Value get(const Param<T>& param) const {
    return param.read(setting(param.name));
  }

  /// For using other components. Through it, a key that this one serves goes to the next one for that key. The context
  /// owns the component, so do not keep the copy in a member.
  [[nodiscard]] Context context() const;

  /// For a layer: the component that this instance wraps. There is none in the constructor or in `query`.
  template <class Interface>
  [[nodiscard]] Interface& next() const {
    return static_cast<Interface&>(next_component());
  }

  /// Whether its framework's list of components names it.
  [[nodiscard]] bool is_requested() const noexcept;

  /// Its level is `<framework>_<name>_verbose`.
  [[nodiscard]] const Log& log() const noexcept { return *log_; }

 private:
  [[nodiscard]] Setting setting(std::string_view param) const;
  [[nodiscard]] Component& next_component() const;

  detail::Core* core_;
  const detail::Instance* instance_;
  std::string name_;
  const Log* log_;
  std::string param_prefix_;
};

namespace detail {

template <class Class>
std::unique_ptr<Component> create(const ComponentSetup& setup) {
  return std::make_unique<Class>(setup);
}

}  // namespace detail
}  // namespace tenon

// Clang's AddressSanitizer would pad the note, and GCC rejects the attribute on a variable.
#ifdef __clang__
#define TENON_DETAIL_UNPADDED [[clang::no_sanitize("address")]]
#else
#define TENON_DETAIL_UNPADDED
#endif

/// Makes this DSO a component: `TENON_COMPONENT(Class, {.name = "x", .priority = 50, .summary = "..."}, params...);`
/// Use it once, at global scope.
#define TENON_COMPONENT(Class, ...)                                                                              \
  extern "C" TENON_API ::tenon::Component* tenon_component_create(const ::tenon::ComponentSetup* setup);         \
  ::tenon::Component* tenon_component_create(const ::tenon::ComponentSetup* setup) { return new Class(*setup); } \
  constexpr auto tenon_declaration = ::tenon::detail::declare<Class>(__VA_ARGS__);                               \
  TENON_DETAIL_UNPADDED [[gnu::section(".note.tenon"), gnu::used,                                                \
                          gnu::aligned(4)]] constexpr ::tenon::detail::Note<tenon_declaration.encode()>          \
  tenon_note(tenon_declaration)

/// The same for a component inside the program: defines `variable`, to be listed in `Application::components`. Other
/// files reach it with `extern const tenon::LinkedComponent variable;`.
#define TENON_LINKED_COMPONENT(variable, Class, ...)                                                               \
  inline constexpr auto variable##_declaration = ::tenon::detail::declare<Class>(__VA_ARGS__);                     \
  inline constexpr ::tenon::detail::Note<variable##_declaration.encode()> variable##_note(variable##_declaration); \
  [[gnu::used]] inline constexpr ::tenon::LinkedComponent variable {                                               \
    variable##_note.manifest(), ::tenon::detail::create<Class>                                                     \
  }
