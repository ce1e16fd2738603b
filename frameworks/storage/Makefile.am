lib_libtenon_la_SOURCES += \
  %D%/cached_copy.cpp %D%/cached_copy.hpp \
  %D%/decoded_chunk.cpp \
  %D%/fetcher.cpp %D%/fetcher.hpp \
  %D%/framework.cpp \
  %D%/local_mode.hpp \
  %D%/names.cpp \
  %D%/params.hpp \
  %D%/reader.cpp \
  %D%/recently_decoded.cpp %D%/recently_decoded.hpp \
  %D%/spool.cpp \
  %D%/stream.cpp \
  %D%/uri.cpp \
  %D%/writer.cpp

storage_includedir = $(pkgincludedir)/storage
storage_include_HEADERS = \
  %D%/include/tenon/storage/component.hpp \
  %D%/include/tenon/storage/decoded_chunk.hpp \
  %D%/include/tenon/storage/layer.hpp \
  %D%/include/tenon/storage/names.hpp \
  %D%/include/tenon/storage/object.hpp \
  %D%/include/tenon/storage/stream.hpp \
  %D%/include/tenon/storage/uri.hpp
sdk_include_HEADERS += \
  %D%/include/tenon/sdk/storage.hpp

# The HTTP client is a library of its own, so that only the components which speak HTTP load libcurl.
HTTP_LIBS = lib/libtenon-http.la $(TENON_LIBS)
if HAVE_CURL
lib_LTLIBRARIES += lib/libtenon-http.la
lib_libtenon_http_la_SOURCES = \
  %D%/http/attempts.cpp \
  %D%/http/client.cpp \
  %D%/http/command.cpp \
  %D%/http/download.cpp \
  %D%/http/extra_headers.cpp \
  %D%/http/key_cache.cpp \
  %D%/http/keys.cpp \
  %D%/http/netrc.cpp \
  %D%/http/object_store.cpp \
  %D%/http/parts.cpp \
  %D%/http/resource.cpp \
  %D%/http/resource_input.cpp \
  %D%/http/tokens.cpp \
  %D%/http/url.cpp
lib_libtenon_http_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CPPFLAGS)
lib_libtenon_http_la_LDFLAGS = $(lib_libtenon_la_LDFLAGS) -Wl,lib/.libs/libtenon.so
lib_libtenon_http_la_LIBADD = $(FMT_LIBS) $(CURL_LIBS) $(OPENSSL_LIBS)
EXTRA_lib_libtenon_http_la_DEPENDENCIES = lib/libtenon.la

http_includedir = $(sdk_includedir)/http
http_include_HEADERS = \
  %D%/include/tenon/sdk/http/attempts.hpp \
  %D%/include/tenon/sdk/http/client.hpp \
  %D%/include/tenon/sdk/http/command.hpp \
  %D%/include/tenon/sdk/http/download.hpp \
  %D%/include/tenon/sdk/http/extra_headers.hpp \
  %D%/include/tenon/sdk/http/key_cache.hpp \
  %D%/include/tenon/sdk/http/keys.hpp \
  %D%/include/tenon/sdk/http/message.hpp \
  %D%/include/tenon/sdk/http/netrc.hpp \
  %D%/include/tenon/sdk/http/object_store.hpp \
  %D%/include/tenon/sdk/http/parts.hpp \
  %D%/include/tenon/sdk/http/resource.hpp \
  %D%/include/tenon/sdk/http/tokens.hpp \
  %D%/include/tenon/sdk/http/url.hpp
endif
