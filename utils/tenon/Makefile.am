bin_PROGRAMS += bin/tenon
bin_tenon_SOURCES = \
  %D%/advice.cpp \
  %D%/arrow_file.hpp \
  %D%/attributes.cpp %D%/attributes.hpp \
  %D%/cache.cpp %D%/cache.hpp \
  %D%/utc.hpp \
  %D%/copy.cpp \
  %D%/describe.cpp %D%/describe.hpp \
  %D%/destination.cpp %D%/destination.hpp \
  %D%/fill.hpp \
  %D%/find.cpp %D%/find.hpp \
  %D%/gather.cpp %D%/gather.hpp \
  %D%/id_ambiguity.cpp %D%/id_ambiguity.hpp \
  %D%/id_file.cpp %D%/id_file.hpp \
  %D%/id_text.cpp %D%/id_text.hpp \
  %D%/identity.cpp %D%/identity.hpp \
  %D%/inspect.cpp \
  %D%/interrupt.cpp %D%/interrupt.hpp \
  %D%/job_report.cpp %D%/job_report.hpp \
  %D%/job_views.cpp \
  %D%/local_move.cpp %D%/local_move.hpp \
  %D%/main.cpp \
  %D%/metrics.hpp \
  %D%/objects.hpp \
  %D%/ping.cpp %D%/ping.hpp \
  %D%/profile.cpp %D%/profile.hpp \
  %D%/progress.cpp %D%/progress.hpp \
  %D%/remove.cpp \
  %D%/run.cpp %D%/run.hpp \
  %D%/serve.cpp %D%/serve.hpp \
  %D%/served_tables.cpp %D%/served_tables.hpp \
  %D%/server_views.cpp %D%/server_views.hpp \
  %D%/status.cpp %D%/status.hpp \
  %D%/supervisor.cpp %D%/supervisor.hpp \
  %D%/systemd.hpp \
  %D%/transfer.cpp %D%/transfer.hpp \
  %D%/tree.cpp %D%/tree.hpp
if HAVE_FLATBUFFERS
bin_tenon_SOURCES += %D%/arrow_file.cpp
endif
bin_tenon_LDFLAGS = $(PROGRAM_LINK_FLAGS)
bin_tenon_LDADD = $(TENON_LIBS)

dist_man1_MANS += %D%/tenon.1
dist_completion_DATA += %D%/completion/tenon
