lib_libtenon_la_SOURCES += \
  %D%/application.cpp \
  %D%/dtype.cpp \
  %D%/explain.cpp \
  %D%/framework.cpp \
  %D%/internals.hpp \
  %D%/open_member.cpp %D%/open_member.hpp \
  %D%/params.hpp \
  %D%/ragged_table.cpp \
  %D%/spool.hpp \
  %D%/table.cpp \
  %D%/cache/cached_rows.cpp %D%/cache/cached_rows.hpp \
  %D%/cache/change_check.cpp %D%/cache/change_check.hpp \
  %D%/cache/row_cache.cpp %D%/cache/row_cache.hpp \
  %D%/cache/sieve.cpp %D%/cache/sieve.hpp \
  %D%/columns/anndata.cpp \
  %D%/columns/array.cpp %D%/columns/array.hpp \
  %D%/columns/column_gather.cpp %D%/columns/column_gather.hpp \
  %D%/columns/column_member.cpp %D%/columns/column_member.hpp \
  %D%/columns/column_rows.cpp %D%/columns/column_rows.hpp \
  %D%/columns/dense_row.cpp %D%/columns/dense_row.hpp \
  %D%/columns/field.cpp \
  %D%/columns/plan.cpp %D%/columns/plan.hpp \
  %D%/columns/stored_array.cpp \
  %D%/columns/take.cpp %D%/columns/take.hpp \
  %D%/dataset/batch.cpp \
  %D%/dataset/dataset.cpp \
  %D%/dataset/members.cpp %D%/dataset/members.hpp \
  %D%/device/buffers.cpp %D%/device/buffers.hpp \
  %D%/device/device_gathers.cpp %D%/device/device_gathers.hpp \
  %D%/device/device_queue.cpp %D%/device/device_queue.hpp \
  %D%/device/host_rows.cpp %D%/device/host_rows.hpp \
  %D%/device/pinned_table.cpp %D%/device/pinned_table.hpp \
  %D%/device/row_feed.cpp %D%/device/row_feed.hpp \
  %D%/device/staged_gather.cpp %D%/device/staged_gather.hpp \
  %D%/device/staging.cpp %D%/device/staging.hpp \
  %D%/device/stream_work.cpp %D%/device/stream_work.hpp \
  %D%/device/double_buffer.hpp %D%/device/first_error.hpp \
  %D%/epochs/loader.cpp \
  %D%/epochs/order.cpp %D%/epochs/order.hpp \
  %D%/epochs/read_ahead.cpp %D%/epochs/read_ahead.hpp \
  %D%/epochs/sampler.cpp %D%/epochs/sampler.hpp \
  %D%/index/hash_table.cpp %D%/index/hash_table.hpp \
  %D%/index/index.cpp \
  %D%/index/key_version.cpp %D%/index/key_version.hpp \
  %D%/index/keys.cpp %D%/index/keys.hpp \
  %D%/index/mapped_index.cpp %D%/index/mapped_index.hpp \
  %D%/npy/fortran_order.cpp \
  %D%/npy/header.cpp \
  %D%/npy/literal.cpp %D%/npy/literal.hpp \
  %D%/numbers/cast_rows.cpp %D%/numbers/cast_rows.hpp \
  %D%/numbers/converter.cpp \
  %D%/numbers/fill.cpp %D%/numbers/fill.hpp \
  %D%/numbers/pool.cpp %D%/numbers/pool.hpp \
  %D%/numbers/scaled_rows.cpp %D%/numbers/scaled_rows.hpp \
  %D%/opening/choice.cpp %D%/opening/choice.hpp \
  %D%/opening/guesses.cpp \
  %D%/opening/header_reader.cpp \
  %D%/opening/join.cpp %D%/opening/join.hpp \
  %D%/opening/known_formats.cpp %D%/opening/known_formats.hpp \
  %D%/opening/member_choice.cpp %D%/opening/member_choice.hpp \
  %D%/opening/not_data.cpp %D%/opening/not_data.hpp \
  %D%/opening/open_parts.cpp \
  %D%/opening/open_source.cpp %D%/opening/open_source.hpp \
  %D%/opening/parquet_directory.cpp %D%/opening/parquet_directory.hpp \
  %D%/opening/part_number.cpp %D%/opening/part_number.hpp \
  %D%/opening/pattern.cpp %D%/opening/pattern.hpp \
  %D%/opening/saved_dataset.cpp %D%/opening/saved_dataset.hpp \
  %D%/opening/sequence.cpp %D%/opening/sequence.hpp \
  %D%/opening/weight_index.cpp \
  %D%/rows/chunked_array.cpp \
  %D%/rows/composition.cpp \
  %D%/rows/computed_rows.cpp %D%/rows/computed_rows.hpp \
  %D%/rows/grid.cpp \
  %D%/rows/row_source.cpp \
  %D%/rows/stored_rows.cpp %D%/rows/stored_rows.hpp \
  %D%/rows/subset_rows.cpp %D%/rows/subset_rows.hpp \
  %D%/rows/window_rows.cpp %D%/rows/window_rows.hpp \
  %D%/serving/part.cpp %D%/serving/part.hpp \
  %D%/serving/serve.cpp \
  %D%/serving/shard_info.cpp \
  %D%/serving/sources.cpp %D%/serving/sources.hpp \
  %D%/writing/job_runs.cpp \
  %D%/writing/merge.cpp %D%/writing/merge.hpp \
  %D%/writing/pending_rows.cpp %D%/writing/pending_rows.hpp \
  %D%/writing/private_runs.cpp \
  %D%/writing/runs.hpp \
  %D%/writing/table_writer.cpp

pkginclude_HEADERS += %D%/include/tenon/arrow.h %D%/include/tenon/tenon.hpp
table_includedir = $(pkgincludedir)/table
table_include_HEADERS = \
  %D%/include/tenon/table/buffer.hpp \
  %D%/include/tenon/table/column.hpp \
  %D%/include/tenon/table/component.hpp \
  %D%/include/tenon/table/dataset.hpp \
  %D%/include/tenon/table/dtype.hpp \
  %D%/include/tenon/table/field.hpp \
  %D%/include/tenon/table/id_buffer.hpp \
  %D%/include/tenon/table/index.hpp \
  %D%/include/tenon/table/loader.hpp \
  %D%/include/tenon/table/ragged_table.hpp \
  %D%/include/tenon/table/serve.hpp \
  %D%/include/tenon/table/table.hpp \
  %D%/include/tenon/table/table_writer.hpp \
  %D%/include/tenon/table/values.hpp
sdk_include_HEADERS += \
  %D%/include/tenon/sdk/anndata.hpp \
  %D%/include/tenon/sdk/chunked_array.hpp \
  %D%/include/tenon/sdk/composition.hpp \
  %D%/include/tenon/sdk/converter.hpp \
  %D%/include/tenon/sdk/file_rows.hpp \
  %D%/include/tenon/sdk/grid.hpp \
  %D%/include/tenon/sdk/guesses.hpp \
  %D%/include/tenon/sdk/header_reader.hpp \
  %D%/include/tenon/sdk/npy.hpp \
  %D%/include/tenon/sdk/shard_info.hpp \
  %D%/include/tenon/sdk/value_ranges.hpp \
  %D%/include/tenon/sdk/weight_index.hpp

# FlatBuffers is all in headers, so it adds no library.
if HAVE_FLATBUFFERS
lib_libtenon_la_SOURCES += %D%/arrow/schema.cpp
sdk_include_HEADERS += %D%/include/tenon/sdk/arrow_schema.hpp
BUILT_SOURCES += generated/ipc_generated.h
endif
EXTRA_DIST += %D%/arrow/ipc.fbs
CLEANFILES += generated/ipc_generated.h
generated/ipc_generated.h: $(srcdir)/%D%/arrow/ipc.fbs
	$(AM_V_GEN)$(FLATC) --cpp --scoped-enums -o generated $<

# A library of its own, so that only the components which read zip archives load libzip.
ZIP_LIBS = lib/libtenon-zip.la $(TENON_LIBS)
if HAVE_LIBZIP
lib_LTLIBRARIES += lib/libtenon-zip.la
lib_libtenon_zip_la_SOURCES = %D%/zip/archive.cpp
lib_libtenon_zip_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBZIP_CPPFLAGS)
lib_libtenon_zip_la_LDFLAGS = $(lib_libtenon_la_LDFLAGS) -Wl,lib/.libs/libtenon.so
lib_libtenon_zip_la_LIBADD = $(FMT_LIBS) $(LIBZIP_LIBS)
EXTRA_lib_libtenon_zip_la_DEPENDENCIES = lib/libtenon.la
sdk_include_HEADERS += %D%/include/tenon/sdk/zip.hpp
endif
