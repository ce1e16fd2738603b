if BUILD_transport_ucx
noinst_LTLIBRARIES += dso/tenon_transport_ucx.la
dso_tenon_transport_ucx_la_SOURCES = \
  %D%/memlock_reservation.hpp \
  %D%/log_capture.cpp %D%/log_capture.hpp \
  %D%/ports.cpp %D%/ports.hpp \
  %D%/rdma.cpp %D%/rdma.hpp \
  %D%/startup.cpp %D%/startup.hpp \
  %D%/ucx.cpp \
  %D%/ucx_host.cpp %D%/ucx_host.hpp \
  %D%/ucx_link.cpp %D%/ucx_link.hpp \
  %D%/worker.cpp %D%/worker.hpp
dso_tenon_transport_ucx_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CPPFLAGS)
dso_tenon_transport_ucx_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_transport_ucx_la_LIBADD = $(TENON_LIBS) $(UCX_LIBS)
endif
