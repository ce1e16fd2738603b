GGUF_SOURCES = %D%/blocks.cpp %D%/blocks.hpp %D%/header.cpp %D%/header.hpp %D%/tensors.cpp %D%/tensors.hpp
if BUILD_table_gguf
noinst_LTLIBRARIES += dso/tenon_table_gguf.la
dso_tenon_table_gguf_la_SOURCES = $(GGUF_SOURCES) %D%/gguf.cpp
dso_tenon_table_gguf_la_CPPFLAGS = $(AM_CPPFLAGS) $(HIGHWAY_FLAGS)
dso_tenon_table_gguf_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_gguf_la_LIBADD = $(TENON_LIBS) $(HIGHWAY_LIBS)
endif
