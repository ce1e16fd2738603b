if BUILD_table_arrow
noinst_LTLIBRARIES += dso/tenon_table_arrow.la
dso_tenon_table_arrow_la_SOURCES = %D%/arrays.cpp %D%/arrays.hpp %D%/arrow.cpp %D%/column.cpp %D%/column.hpp \
  %D%/compressed.cpp %D%/compressed.hpp %D%/messages.cpp %D%/messages.hpp %D%/row_sources.cpp %D%/row_sources.hpp
dso_tenon_table_arrow_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_arrow_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_arrow_la_LIBADD = $(TENON_LIBS)
endif
