lib_libtenon_la_SOURCES += \
  %D%/batch_checks.cpp \
  %D%/engine.cpp %D%/engine.hpp \
  %D%/file.cpp \
  %D%/file_handle.cpp %D%/file_handle.hpp \
  %D%/framework.cpp \
  %D%/operation.cpp \
  %D%/params.hpp \
  %D%/parts.cpp \
  %D%/queue_context.cpp %D%/queue_context.hpp \
  %D%/reopened.cpp %D%/reopened.hpp \
  %D%/row_batch.cpp \
  %D%/gather/batches.hpp \
  %D%/gather/cache_load.cpp %D%/gather/cache_load.hpp \
  %D%/gather/copiers.cpp \
  %D%/gather/disk_meter.hpp \
  %D%/gather/executor.cpp \
  %D%/gather/extent_feed.cpp %D%/gather/extent_feed.hpp \
  %D%/gather/huge_pages.cpp %D%/gather/huge_pages.hpp \
  %D%/gather/load_policy.cpp %D%/gather/load_policy.hpp \
  %D%/gather/local_chunk.cpp %D%/gather/local_chunk.hpp \
  %D%/gather/mapped_copy.cpp %D%/gather/mapped_copy.hpp \
  %D%/gather/planned_reads.cpp %D%/gather/planned_reads.hpp \
  %D%/gather/planner.cpp %D%/gather/planner.hpp \
  %D%/gather/recurrence.cpp \
  %D%/gather/residency.cpp %D%/gather/residency.hpp \
  %D%/gather/sink.cpp \
  %D%/gather/used_chunks.cpp %D%/gather/used_chunks.hpp \
  %D%/mirror/copies.hpp \
  %D%/mirror/fill.cpp %D%/mirror/fill.hpp \
  %D%/mirror/mirror.cpp %D%/mirror/mirror.hpp \
  %D%/layouts/joined.cpp \
  %D%/layouts/layout.cpp \
  %D%/layouts/plain.cpp

io_includedir = $(pkgincludedir)/io
io_include_HEADERS = \
  %D%/include/tenon/io/chunk.hpp \
  %D%/include/tenon/io/component.hpp \
  %D%/include/tenon/io/executor.hpp \
  %D%/include/tenon/io/file.hpp \
  %D%/include/tenon/io/layout.hpp \
  %D%/include/tenon/io/parts.hpp \
  %D%/include/tenon/io/row_batch.hpp \
  %D%/include/tenon/io/rows.hpp \
  %D%/include/tenon/io/sink.hpp
sdk_include_HEADERS += \
  %D%/include/tenon/sdk/batch_checks.hpp \
  %D%/include/tenon/sdk/copiers.hpp \
  %D%/include/tenon/sdk/radix_sort.hpp \
  %D%/include/tenon/sdk/recurrence.hpp \
  %D%/include/tenon/sdk/row_copy.hpp
