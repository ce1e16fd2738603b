if BUILD_codec_zstd
noinst_LTLIBRARIES += dso/tenon_codec_zstd.la
dso_tenon_codec_zstd_la_SOURCES = %D%/zstd.cpp
dso_tenon_codec_zstd_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZSTD_CPPFLAGS)
dso_tenon_codec_zstd_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_zstd_la_LIBADD = $(TENON_LIBS) $(ZSTD_LIBS)
endif
