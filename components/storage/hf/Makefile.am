if BUILD_storage_hf
noinst_LTLIBRARIES += dso/tenon_storage_hf.la
dso_tenon_storage_hf_la_SOURCES = %D%/hf.cpp %D%/location.cpp %D%/location.hpp
dso_tenon_storage_hf_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_hf_la_LIBADD = $(HTTP_LIBS)
endif
