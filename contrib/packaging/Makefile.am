pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = %D%/tenon.pc %D%/tenon-base.pc
if HAVE_CURL
pkgconfig_DATA += %D%/tenon-http.pc
endif
cmakedir = $(libdir)/cmake/Tenon
cmake_DATA = %D%/TenonConfig.cmake %D%/TenonConfigVersion.cmake

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)
EXTRA_DIST += %D%/tenon.pc.in %D%/tenon-base.pc.in %D%/tenon-http.pc.in \
  %D%/TenonConfig.cmake.in %D%/TenonConfigVersion.cmake.in %D%/build-deb %D%/debian

# Outside /usr the loader would not find the libraries without a run path.
PC_RPATH = -Wl,-rpath,$${libdir}
$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]version@|$(VERSION)|' \
	  -e 's|[@]includedir@|$(if $(filter /%,$(INCLUDEDIR_FROM_LIBDIR)),,$${libdir}/)$(INCLUDEDIR_FROM_LIBDIR)|' \
	  -e 's|[@]includedir_from_libdir@|$(INCLUDEDIR_FROM_LIBDIR)|' \
	  -e 's|[@]libdir_from_prefix@|$(patsubst $(prefix)/%,%,$(libdir))|' \
	  -e 's|[@]rpath@|$(if $(filter /usr,$(prefix)),,$(PC_RPATH))|' $< >$@

EXTRA_DIST += %D%/build-wheel %D%/wheel_backend.py
