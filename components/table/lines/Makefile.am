if BUILD_table_lines
noinst_LTLIBRARIES += dso/tenon_table_lines.la
dso_tenon_table_lines_la_SOURCES = %D%/index.cpp %D%/index.hpp %D%/lines.cpp
dso_tenon_table_lines_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_lines_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_lines_la_LIBADD = $(TENON_LIBS)
endif
