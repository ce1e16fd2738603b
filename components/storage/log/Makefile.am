if BUILD_storage_log
noinst_LTLIBRARIES += dso/tenon_storage_log.la
dso_tenon_storage_log_la_SOURCES = %D%/log.cpp
dso_tenon_storage_log_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_log_la_LIBADD = $(TENON_LIBS)
endif
