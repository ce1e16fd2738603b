if BUILD_codec_lzf
noinst_LTLIBRARIES += dso/tenon_codec_lzf.la
dso_tenon_codec_lzf_la_SOURCES = %D%/lzf.cpp
dso_tenon_codec_lzf_la_CPPFLAGS = $(AM_CPPFLAGS) $(LZF_CPPFLAGS)
dso_tenon_codec_lzf_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_lzf_la_LIBADD = $(TENON_LIBS) $(LZF_LIBS)
endif
