# The parsers are not exported, so these programs are linked from the libraries' objects.
FUZZ_TARGETS = %D%/target.hpp %D%/id_list.cpp %D%/manifest.cpp %D%/npy_header.cpp %D%/param_file.cpp %D%/uri.cpp \
  %D%/safetensors_header.cpp %D%/wire.cpp components/table/safetensors/header.cpp \
  %D%/megatron_index.cpp %D%/table_file.cpp %D%/table_file.hpp components/table/megatron/index.cpp \
  components/table/megatron/token_type.cpp \
  %D%/torch_pickle.cpp components/table/torch/pickle.cpp components/table/torch/tensors.cpp \
  %D%/torch_stream.cpp components/table/torch/stream.cpp components/table/torch/members.cpp \
  %D%/gguf_file.cpp $(GGUF_SOURCES) \
  %D%/lines_file.cpp components/table/lines/index.cpp \
  %D%/tar_file.cpp components/table/tar/entries.cpp components/table/tar/samples.cpp \
  utils/tenon/id_ambiguity.cpp utils/tenon/id_text.cpp
if BUILD_table_arrow
FUZZ_TARGETS += %D%/arrow_file.cpp components/table/arrow/column.cpp components/table/arrow/compressed.cpp \
  components/table/arrow/messages.cpp \
  components/table/arrow/row_sources.cpp components/table/arrow/arrays.cpp
endif
if BUILD_table_zarr
FUZZ_TARGETS += %D%/zarr_store.cpp components/table/zarr/array.cpp components/table/zarr/chunks.cpp \
  components/table/zarr/hierarchy.cpp components/table/zarr/metadata.cpp components/table/zarr/object.cpp \
  components/table/zarr/types.cpp
endif
if BUILD_table_parquet
FUZZ_TARGETS += %D%/parquet_file.cpp $(PARQUET_SOURCES)
endif
FUZZ_OBJECTS = $(lib_libtenon_base_la_OBJECTS) $(lib_libtenon_la_OBJECTS)
FUZZ_LIBS = $(FUZZ_OBJECTS) $(lib_libtenon_base_la_LIBADD) $(lib_libtenon_la_LIBADD) $(THRIFT_LIBS) $(ZLIB_LIBS) \
  $(HIGHWAY_LIBS)

if HAVE_GTEST
check_PROGRAMS += test/fuzz_tests
QUICK_TESTS += test/fuzz_tests
endif
test_fuzz_tests_SOURCES = $(FUZZ_TARGETS) %D%/replay_test.cpp test/support/main.cpp
test_fuzz_tests_LDADD = $(FUZZ_LIBS) $(GTEST_LIBS)
test_fuzz_tests_DEPENDENCIES = $(FUZZ_OBJECTS)

# It needs Clang; see contrib/release-check.
EXTRA_PROGRAMS = test/fuzzer
test_fuzzer_SOURCES = $(FUZZ_TARGETS) %D%/engine.cpp
test_fuzzer_LDFLAGS = -fsanitize=fuzzer
test_fuzzer_LDADD = $(FUZZ_LIBS)
test_fuzzer_DEPENDENCIES = $(FUZZ_OBJECTS)
$(filter test/%,$(test_fuzz_tests_OBJECTS) $(test_fuzzer_OBJECTS)): generated/tests.hpp.gch

EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/%D%/found/*))
