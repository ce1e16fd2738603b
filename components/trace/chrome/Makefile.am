if BUILD_trace_chrome
noinst_LTLIBRARIES += dso/tenon_trace_chrome.la
dso_tenon_trace_chrome_la_SOURCES = %D%/chrome.cpp
dso_tenon_trace_chrome_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_trace_chrome_la_LIBADD = $(TENON_LIBS)
endif
