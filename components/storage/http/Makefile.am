if BUILD_storage_http
noinst_LTLIBRARIES += dso/tenon_storage_http.la
dso_tenon_storage_http_la_SOURCES = %D%/http.cpp
dso_tenon_storage_http_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_http_la_LIBADD = $(HTTP_LIBS)
endif
