// The base's own parameters. Users put `mca_base_` before each.
#pragma once

#include <string>

#include <tenon/base/param.hpp>

namespace tenon::detail::params {

inline constexpr Param<std::string> param_files{
    .name = "param_files",
    .level = 2,
    .synonyms = "mca_param_files",
    .help =
        "Comma-separated files to read in place of the user's and the site's; the leftmost wins, and 'none' reads "
        "no file. The override file still applies."};

inline constexpr Param<std::string> profile{
    .name = "profile",
    .level = 1,
    .help =
        "Comma-separated profiles, which add to the other parameter files and beat them; the leftmost wins. Each is "
        "NAME.conf in the user's directory of profiles, or else in the site's."};

inline constexpr Param<std::string> component_path{
    .name = "component_path",
    .fallback = "SYSTEM_DEFAULT:USER_DEFAULT",
    .level = 3,
    .synonyms = "mca_component_path",
    .help =
        "Colon-separated directories that hold components; the first file of a name wins. SYSTEM_DEFAULT and "
        "USER_DEFAULT name the installation's and the user's."};

inline constexpr Param<std::string> show_load_errors{
    .name = "component_show_load_errors",
    .fallback = "auto",
    .level = 2,
    .synonyms = "mca_component_show_load_errors",
    .help =
        "Which components to warn about when they cannot be loaded. auto leaves out those whose hardware this "
        "node lacks."};

inline constexpr Param<std::string> verbose{.name = "verbose",
                                            .fallback = "stderr",
                                            .level = 2,
                                            .synonyms = "mca_verbose",
                                            .help = "Where messages go, and the level of every stream."};

inline constexpr Param<unsigned> async_threads{
    .name = "async_threads",
    .fallback = 4,
    .min = 1,
    .max = 1024,
    .level = 5,
    .help =
        "Asynchronous requests that run at once; later ones wait their turn. If none ends for a tenth of a second, "
        "those of other tables, files and regions go ahead."};

inline constexpr Param<double> probe_timeout{
    .name = "probe_timeout",
    .fallback = 10,
    .min = 0.01,
    .max = 3600,
    .level = 3,
    .help = "Seconds that the info tool gives a component to load and answer."};

/// Every framework has this one, as `<framework>_base_verbose`.
inline constexpr Param<std::string> stream_verbose{
    .name = "verbose", .level = 2, .help = "The level of this framework's messages. Empty follows mca_base_verbose."};

/// Every component has this one, as `<framework>_<component>_verbose`.
inline constexpr Param<std::string> component_verbose{
    .name = "verbose", .level = 5, .help = "The level of this component's messages. Empty follows its framework's."};

}  // namespace tenon::detail::params
