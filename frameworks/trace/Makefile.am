lib_libtenon_la_SOURCES += \
  %D%/account.cpp \
  %D%/framework.cpp \
  %D%/ledger.cpp %D%/ledger.hpp \
  %D%/ticks.hpp

trace_includedir = $(pkgincludedir)/trace
trace_include_HEADERS = \
  %D%/include/tenon/trace/account.hpp \
  %D%/include/tenon/trace/component.hpp
