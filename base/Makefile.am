lib_libtenon_base_la_SOURCES = \
  %D%/append_only_list.hpp \
  %D%/base_params.hpp \
  %D%/component.cpp \
  %D%/configuration.cpp %D%/configuration.hpp \
  %D%/context.cpp \
  %D%/core.cpp %D%/core.hpp \
  %D%/error.cpp \
  %D%/installation.cpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/launch.cpp %D%/launch.hpp \
  %D%/request.cpp \
  %D%/request_queue.cpp \
  %D%/topology.cpp %D%/topology.hpp \
  %D%/info/child_jobs.cpp %D%/info/child_jobs.hpp \
  %D%/info/command_line.hpp \
  %D%/info/diff.cpp %D%/info/diff.hpp \
  %D%/info/facts.cpp %D%/info/facts.hpp \
  %D%/info/fleet.cpp %D%/info/fleet.hpp \
  %D%/info/health.cpp %D%/info/health.hpp \
  %D%/info/host_list.hpp \
  %D%/info/info_command.cpp %D%/info/info_command.hpp \
  %D%/info/info_main.cpp \
  %D%/info/libraries.cpp %D%/info/libraries.hpp \
  %D%/info/node.cpp %D%/info/node.hpp \
  %D%/info/node_checks.hpp \
  %D%/info/page.cpp %D%/info/page.hpp \
  %D%/info/parsable_view.cpp \
  %D%/info/screen_view.cpp \
  %D%/info/snapshot.cpp %D%/info/snapshot.hpp \
  %D%/info/snapshot_reader.cpp %D%/info/snapshot_reader.hpp \
  %D%/info/survey.cpp %D%/info/survey.hpp \
  %D%/info/view.hpp \
  %D%/loading/catalog.cpp %D%/loading/catalog.hpp \
  %D%/loading/dso.cpp %D%/loading/dso.hpp \
  %D%/loading/elf_file.cpp %D%/loading/elf_file.hpp \
  %D%/loading/manifest_reader.cpp %D%/loading/manifest_reader.hpp \
  %D%/os/bus_errors.cpp %D%/os/bus_errors.hpp \
  %D%/os/descriptor.cpp \
  %D%/os/fork.cpp \
  %D%/os/limits.cpp \
  %D%/os/process.cpp %D%/os/process.hpp \
  %D%/os/standard_streams.cpp %D%/os/standard_streams.hpp \
  %D%/os/system.cpp \
  %D%/os/thread_exit.hpp \
  %D%/os/thread_pool.cpp %D%/os/thread_pool.hpp \
  %D%/os/threads.cpp \
  %D%/os/wait.cpp \
  %D%/output/once_per_node.cpp %D%/output/once_per_node.hpp \
  %D%/output/output.cpp %D%/output/output.hpp \
  %D%/output/verbosity.cpp %D%/output/verbosity.hpp \
  %D%/params/hardware_sections.cpp %D%/params/hardware_sections.hpp \
  %D%/params/name_list.hpp \
  %D%/params/param_file.cpp %D%/params/param_file.hpp \
  %D%/params/problem.hpp \
  %D%/params/registry.cpp %D%/params/registry.hpp \
  %D%/params/section.cpp %D%/params/section.hpp \
  %D%/params/site_files.cpp %D%/params/site_files.hpp \
  %D%/params/sources.cpp %D%/params/sources.hpp \
  %D%/params/value.cpp %D%/params/value.hpp \
  %D%/selection/load_errors.cpp %D%/selection/load_errors.hpp \
  %D%/selection/selector.cpp %D%/selection/selector.hpp \
  %D%/selection/trial.cpp %D%/selection/trial.hpp \
  %D%/text/strings.cpp \
  %D%/text/suggest.cpp
lib_libtenon_base_la_LDFLAGS = $(LIBRARY_LINK_FLAGS)
lib_libtenon_base_la_LIBADD = $(LTDL_LIBS) $(HWLOC_LIBS) $(FMT_LIBS)
# The base alone does not need OpenSSL.
lib_libtenon_la_SOURCES += %D%/text/base64.cpp %D%/text/sha256.cpp

pkginclude_HEADERS = %D%/include/tenon/base.hpp
base_includedir = $(pkgincludedir)/base
base_include_HEADERS = \
  %D%/include/tenon/base/api.hpp \
  %D%/include/tenon/base/application.hpp \
  %D%/include/tenon/base/component.hpp \
  %D%/include/tenon/base/context.hpp \
  %D%/include/tenon/base/error.hpp \
  %D%/include/tenon/base/info.hpp \
  %D%/include/tenon/base/log.hpp \
  %D%/include/tenon/base/manifest.hpp \
  %D%/include/tenon/base/param.hpp \
  %D%/include/tenon/base/request.hpp \
  %D%/include/tenon/base/selection.hpp \
  %D%/include/tenon/base/topology.hpp
sdk_includedir = $(pkgincludedir)/sdk
sdk_include_HEADERS = \
  %D%/include/tenon/sdk/base64.hpp \
  %D%/include/tenon/sdk/budget.hpp \
  %D%/include/tenon/sdk/bytes.hpp \
  %D%/include/tenon/sdk/descriptor.hpp \
  %D%/include/tenon/sdk/fields.hpp \
  %D%/include/tenon/sdk/fork.hpp \
  %D%/include/tenon/sdk/idle_pool.hpp \
  %D%/include/tenon/sdk/lazy.hpp \
  %D%/include/tenon/sdk/limits.hpp \
  %D%/include/tenon/sdk/mapping.hpp \
  %D%/include/tenon/sdk/nesting.hpp \
  %D%/include/tenon/sdk/request_queue.hpp \
  %D%/include/tenon/sdk/scope_exit.hpp \
  %D%/include/tenon/sdk/sha256.hpp \
  %D%/include/tenon/sdk/signals.hpp \
  %D%/include/tenon/sdk/system.hpp \
  %D%/include/tenon/sdk/text.hpp \
  %D%/include/tenon/sdk/threads.hpp \
  %D%/include/tenon/sdk/wait.hpp

EXTRA_DIST += %D%/exports.map
