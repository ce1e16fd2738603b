if BUILD_codec_blosc
noinst_LTLIBRARIES += dso/tenon_codec_blosc.la
dso_tenon_codec_blosc_la_SOURCES = %D%/blosc.cpp
dso_tenon_codec_blosc_la_CPPFLAGS = $(AM_CPPFLAGS) $(BLOSC_CPPFLAGS)
dso_tenon_codec_blosc_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_blosc_la_LIBADD = $(TENON_LIBS) $(BLOSC_LIBS)
endif
