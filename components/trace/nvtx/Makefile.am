if BUILD_trace_nvtx
noinst_LTLIBRARIES += dso/tenon_trace_nvtx.la
dso_tenon_trace_nvtx_la_SOURCES = %D%/nvtx.cpp
dso_tenon_trace_nvtx_la_CPPFLAGS = $(AM_CPPFLAGS) $(NVTX_CPPFLAGS)
dso_tenon_trace_nvtx_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_trace_nvtx_la_LIBADD = $(TENON_LIBS)
endif
