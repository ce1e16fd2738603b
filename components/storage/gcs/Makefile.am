if BUILD_storage_gcs
noinst_LTLIBRARIES += dso/tenon_storage_gcs.la
dso_tenon_storage_gcs_la_SOURCES = %D%/gcs.cpp %D%/login.cpp %D%/login.hpp
dso_tenon_storage_gcs_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_gcs_la_LIBADD = $(HTTP_LIBS) $(OPENSSL_LIBS)
endif
