lib_libtenon_la_SOURCES += \
  %D%/choice.cpp \
  %D%/counters.hpp \
  %D%/framework.cpp \
  %D%/gpu_diagnosis.cpp \
  %D%/handles.cpp

accelerator_includedir = $(pkgincludedir)/accelerator
accelerator_include_HEADERS = \
  %D%/include/tenon/accelerator/component.hpp \
  %D%/include/tenon/accelerator/device.hpp \
  %D%/include/tenon/accelerator/kernel.cu \
  %D%/include/tenon/accelerator/kernel.hpp \
  %D%/include/tenon/accelerator/layer.hpp \
  %D%/include/tenon/accelerator/params.hpp
sdk_include_HEADERS += \
  %D%/include/tenon/sdk/gpu_component.hpp \
  %D%/include/tenon/sdk/gpu_diagnosis.hpp

# The compiled kernel, as the bytes of an array. Without a compiler there are none.
CLEANFILES += generated/*_kernel.*
generated/%_kernel.inc: $(srcdir)/%D%/include/tenon/accelerator/kernel.cu \
    $(srcdir)/%D%/include/tenon/accelerator/kernel.hpp Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && : >generated/$*_kernel.bin
	$(AM_V_at)$(if $($*_KERNEL_COMPILE),$($*_KERNEL_COMPILE) -std=c++17 -O3 -I$(srcdir)/%D%/include $< \
	  -o generated/$*_kernel.bin)
	$(AM_V_at)od -An -v -tu1 generated/$*_kernel.bin | sed 's/[0-9][0-9]*/&,/g' >$@
