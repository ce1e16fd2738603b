#include <array>

#include <tenon/io/component.hpp>

#include "frameworks/io/params.hpp"

namespace tenon::io {

const Framework& framework() {
  static constexpr std::array declared{
      params::mmap.info(),         params::direct.info(),    params::cache_share.info(), params::copy_threads.info(),
      params::load_threads.info(), params::queues.info(),    params::scratch.info(),     params::merge_gap.info(),
      params::max_read.info(),     params::alignment.info(), params::window.info()};
  static constexpr Framework io{.name = Component::framework_name,
                                .abi = Component::framework_abi,
                                .summary = "local files",
                                .params = declared,
                                .home = tenon_installation,
                                .siblings = tenon_application};
  return io;
}

}  // namespace tenon::io
