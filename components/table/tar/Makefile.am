if BUILD_table_tar
noinst_LTLIBRARIES += dso/tenon_table_tar.la
dso_tenon_table_tar_la_SOURCES = %D%/entries.cpp %D%/entries.hpp %D%/samples.cpp %D%/samples.hpp %D%/tar.cpp
dso_tenon_table_tar_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_tar_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_tar_la_LIBADD = $(TENON_LIBS)
endif
