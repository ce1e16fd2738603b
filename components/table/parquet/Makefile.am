PARQUET_SOURCES = %D%/column_chunk.cpp %D%/column_chunk.hpp \
  %D%/file.cpp %D%/file.hpp \
  %D%/metadata.cpp %D%/metadata.hpp \
  %D%/nesting.cpp %D%/nesting.hpp \
  %D%/page.cpp %D%/page.hpp \
  %D%/page_table.cpp %D%/page_table.hpp \
  %D%/schema.cpp %D%/schema.hpp \
  %D%/unit.cpp %D%/unit.hpp \
  %D%/values.cpp %D%/values.hpp \
  %D%/runs.hpp
if BUILD_table_parquet
noinst_LTLIBRARIES += dso/tenon_table_parquet.la
dso_tenon_table_parquet_la_SOURCES = %D%/parquet.cpp $(PARQUET_SOURCES)
dso_tenon_table_parquet_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_parquet_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_parquet_la_LIBADD = $(TENON_LIBS) $(THRIFT_LIBS) $(ZLIB_LIBS)
BUILT_SOURCES += generated/parquet_types.h
endif

EXTRA_DIST += %D%/parquet.thrift
CLEANFILES += generated/parquet_types.h generated/parquet_types.cpp
generated/parquet_types.h: $(srcdir)/%D%/parquet.thrift
	$(AM_V_GEN)$(MKDIR_P) generated && $(THRIFT) --gen cpp:moveable_types,no_default_operators,no_skeleton -out generated $<
