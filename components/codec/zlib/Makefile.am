if BUILD_codec_zlib
noinst_LTLIBRARIES += dso/tenon_codec_zlib.la
dso_tenon_codec_zlib_la_SOURCES = %D%/zlib.cpp
dso_tenon_codec_zlib_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CPPFLAGS)
dso_tenon_codec_zlib_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_zlib_la_LIBADD = $(TENON_LIBS) $(ZLIB_LIBS)
endif
