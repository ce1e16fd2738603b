// `tenon status`
#pragma once

#include <string>

#include <tenon/base/context.hpp>

namespace tenon::cli {

enum class StatusFormat { text, json, prometheus };

/// `subject` is a process id, a server's address, or a served table's URI. Returns whether no served table is failing.
bool show_status(const Context& context, const std::string& subject, StatusFormat format);

}  // namespace tenon::cli
