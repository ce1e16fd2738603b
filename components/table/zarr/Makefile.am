if BUILD_table_zarr
noinst_LTLIBRARIES += dso/tenon_table_zarr.la
dso_tenon_table_zarr_la_SOURCES = %D%/array.cpp %D%/array.hpp %D%/chunks.cpp %D%/chunks.hpp %D%/hierarchy.cpp \
  %D%/hierarchy.hpp %D%/metadata.cpp %D%/metadata.hpp %D%/store.cpp %D%/store.hpp %D%/types.cpp %D%/types.hpp \
  %D%/zarr.cpp \
  %D%/object.cpp
dso_tenon_table_zarr_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CPPFLAGS)
dso_tenon_table_zarr_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_zarr_la_LIBADD = $(ZIP_LIBS) $(ZLIB_LIBS)
endif
