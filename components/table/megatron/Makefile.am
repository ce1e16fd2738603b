if BUILD_table_megatron
noinst_LTLIBRARIES += dso/tenon_table_megatron.la
dso_tenon_table_megatron_la_SOURCES = %D%/index.cpp %D%/index.hpp %D%/megatron.cpp %D%/token_type.cpp \
  %D%/token_type.hpp
dso_tenon_table_megatron_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_megatron_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_megatron_la_LIBADD = $(TENON_LIBS)
endif
