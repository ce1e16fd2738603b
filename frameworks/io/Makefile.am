lib_libtenon_la_SOURCES += \
  %D%/engine.cpp %D%/engine.hpp \
  %D%/file.cpp \
  %D%/file_handle.cpp %D%/file_handle.hpp \
  %D%/framework.cpp \
  %D%/operation.cpp \
  %D%/params.hpp \
  %D%/queue_context.cpp %D%/queue_context.hpp \
  %D%/row_batch.cpp \
  %D%/gather/cache_load.cpp %D%/gather/cache_load.hpp \
  %D%/gather/checks.cpp %D%/gather/checks.hpp \
  %D%/gather/copiers.cpp %D%/gather/copiers.hpp \
  %D%/gather/extent_feed.cpp %D%/gather/extent_feed.hpp \
  %D%/gather/gatherer.cpp %D%/gather/gatherer.hpp \
  %D%/gather/load_policy.cpp %D%/gather/load_policy.hpp \
  %D%/gather/cgroup_limits.cpp %D%/gather/cgroup_limits.hpp \
  %D%/gather/planner.cpp %D%/gather/planner.hpp \
  %D%/gather/recurrence.cpp %D%/gather/recurrence.hpp \
  %D%/gather/reopened.cpp %D%/gather/reopened.hpp \
  %D%/gather/residency.cpp %D%/gather/residency.hpp \
  %D%/gather/row_copy.hpp

io_includedir = $(pkgincludedir)/io
io_include_HEADERS = \
  %D%/include/tenon/io/component.hpp \
  %D%/include/tenon/io/file.hpp \
  %D%/include/tenon/io/row_batch.hpp \
  %D%/include/tenon/io/rows.hpp
