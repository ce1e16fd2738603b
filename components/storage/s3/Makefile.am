if BUILD_storage_s3
noinst_LTLIBRARIES += dso/tenon_storage_s3.la
dso_tenon_storage_s3_la_SOURCES = \
  %D%/call_headers.cpp %D%/call_headers.hpp \
  %D%/chain.cpp %D%/chain.hpp \
  %D%/ec2.hpp \
  %D%/listing.cpp %D%/listing.hpp \
  %D%/metadata.cpp %D%/metadata.hpp \
  %D%/part_sizes.hpp \
  %D%/profile.cpp %D%/profile.hpp \
  %D%/providers.cpp %D%/providers.hpp \
  %D%/s3.cpp \
  %D%/service.cpp %D%/service.hpp \
  %D%/shared_files.cpp %D%/shared_files.hpp \
  %D%/signature.cpp %D%/signature.hpp \
  %D%/upload.cpp %D%/upload.hpp
dso_tenon_storage_s3_la_CPPFLAGS = $(AM_CPPFLAGS) $(PUGIXML_CPPFLAGS)
dso_tenon_storage_s3_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_storage_s3_la_LIBADD = $(HTTP_LIBS) $(PUGIXML_LIBS) $(OPENSSL_LIBS)
endif
