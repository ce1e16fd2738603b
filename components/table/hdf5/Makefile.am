if BUILD_table_hdf5
noinst_LTLIBRARIES += dso/tenon_table_hdf5.la
dso_tenon_table_hdf5_la_SOURCES = %D%/attributes.cpp %D%/attributes.hpp %D%/chunks.cpp %D%/chunks.hpp \
  %D%/dataset.cpp %D%/dataset.hpp %D%/driver.cpp %D%/driver.hpp %D%/hdf5.cpp %D%/netcdf.cpp %D%/netcdf.hpp \
  %D%/strings.cpp %D%/strings.hpp %D%/types.cpp %D%/types.hpp %D%/virtual.cpp %D%/virtual.hpp %D%/writers.cpp \
  %D%/writers.hpp
dso_tenon_table_hdf5_la_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_CPPFLAGS)
dso_tenon_table_hdf5_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_hdf5_la_LIBADD = $(TENON_LIBS) $(HDF5_LIBS)
endif
