// Which component opens a source, going by the keys in the manifests.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Null if no component declares the scheme, which leaves it to `storage`.
Component* component_for_scheme(const Context& context, const storage::Uri& uri);

/// Calls `open` with the component that is for this file, or that `format` names. While it throws because the file is
/// not of that format, the next one whose key matches is tried. Throws `Code::bad_format` with the cause, but not the
/// name, if none is for the file.
void open_with_component(const Context& context, const Location& location, std::string_view format,
                         const std::function<void(Component&)>& open);

/// Throws unless `format` is empty or names `component`, which is for `what`.
void require_format(const Component& component, std::string_view format, std::string_view what);

}  // namespace tenon::table
