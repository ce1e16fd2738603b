if BUILD_storage_azure
noinst_LTLIBRARIES += dso/tenon_storage_azure.la
dso_tenon_storage_azure_la_SOURCES = %D%/account.cpp %D%/account.hpp %D%/azure.cpp %D%/login.cpp %D%/login.hpp
dso_tenon_storage_azure_la_CPPFLAGS = $(AM_CPPFLAGS) $(PUGIXML_CPPFLAGS)
dso_tenon_storage_azure_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_azure_la_LIBADD = $(HTTP_LIBS) $(PUGIXML_LIBS)
endif
