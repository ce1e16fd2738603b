// Which parameter files a context reads, and in which order.
#pragma once

#include "base/loading/catalog.hpp"
#include "base/params/registry.hpp"

namespace tenon::detail {

/// Adds the user's and the site's files and the profiles to `sources`. Returns false if others were named instead.
bool read_files(const Application& application, Sources& sources, Registry& registry, Problems& problems);

/// A borrowed framework obeys its home's site, whatever the application is called. This puts the site's overrides above
/// all other sources, and its other settings, if `with_defaults`, below them.
HomePaths obey_homes(const Application& application, bool with_defaults, Sources& sources, Problems& problems);

}  // namespace tenon::detail
