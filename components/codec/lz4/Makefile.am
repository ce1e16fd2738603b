if BUILD_codec_lz4
noinst_LTLIBRARIES += dso/tenon_codec_lz4.la
dso_tenon_codec_lz4_la_SOURCES = %D%/lz4.cpp
dso_tenon_codec_lz4_la_CPPFLAGS = $(AM_CPPFLAGS) $(LZ4_CPPFLAGS)
dso_tenon_codec_lz4_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_lz4_la_LIBADD = $(TENON_LIBS) $(LZ4_LIBS)
endif
