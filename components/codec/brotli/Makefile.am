if BUILD_codec_brotli
noinst_LTLIBRARIES += dso/tenon_codec_brotli.la
dso_tenon_codec_brotli_la_SOURCES = %D%/brotli.cpp
dso_tenon_codec_brotli_la_CPPFLAGS = $(AM_CPPFLAGS) $(BROTLI_CPPFLAGS)
dso_tenon_codec_brotli_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_brotli_la_LIBADD = $(TENON_LIBS) $(BROTLI_LIBS)
endif
