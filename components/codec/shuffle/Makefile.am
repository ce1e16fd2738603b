if BUILD_codec_shuffle
noinst_LTLIBRARIES += dso/tenon_codec_shuffle.la
dso_tenon_codec_shuffle_la_SOURCES = %D%/shuffle.cpp
dso_tenon_codec_shuffle_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_shuffle_la_LIBADD = $(TENON_LIBS)
endif
