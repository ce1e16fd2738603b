if BUILD_cache_memory
noinst_LTLIBRARIES += dso/tenon_cache_memory.la
dso_tenon_cache_memory_la_SOURCES = %D%/memory.cpp
dso_tenon_cache_memory_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_cache_memory_la_LIBADD = $(TENON_LIBS)
endif
