#include <array>

#include <tenon/storage/component.hpp>
#include <tenon/table/component.hpp>
#include <tenon/trace/component.hpp>

#include "frameworks/table/params.hpp"

namespace tenon::table {

const Framework& framework() {
  static constexpr std::array declared{params::cache.info(), params::window.info(), params::sort_buffer.info()};
  static constexpr std::array<Dependency, 2> needs{storage::framework, trace::framework};
  static constexpr Framework table{.name = Component::framework_name,
                                   .abi = Component::framework_abi,
                                   .summary = "rows by id, from files of each format and from servers",
                                   .per_use = true,
                                   .params = declared,
                                   .home = tenon_installation,
                                   .needs = needs,
                                   .siblings = tenon_application};
  return table;
}

std::string lacking_codec(const Context& context, std::string_view codec) try {
  (void)context.select<codec::Component>(codec);
  return "";
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : "it needs the codec " + std::string(codec) + ": " + error.what();
}

std::vector<Member> Component::members(const storage::Reader& /*file*/) {
  throw Error(Code::unsupported, name() + " reads no files", 0, name());
}

std::string Component::header_for(const Member& /*member*/) const {
  throw Error(Code::unsupported, name() + " writes no files", 0, name());
}

std::vector<Member> Component::open(const Location& location) {
  if (location.file == nullptr) {
    throw Error(Code::unsupported, name() + " declares a scheme, so it must override open()", 0, name());
  }
  return members(*location.file);
}

}  // namespace tenon::table
