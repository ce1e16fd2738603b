if BUILD_cache_disk
noinst_LTLIBRARIES += dso/tenon_cache_disk.la
dso_tenon_cache_disk_la_SOURCES = %D%/disk.cpp
dso_tenon_cache_disk_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_cache_disk_la_LIBADD = $(TENON_LIBS)
endif
