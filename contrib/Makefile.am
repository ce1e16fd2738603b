EXTRA_DIST += %D%/check_includes.py %D%/count_results.py %D%/fuzz %D%/gpu-bundle %D%/gpu-bundle-run %D%/lint \
  %D%/gpu-bundle-memory \
  %D%/mypy.ini %D%/parameter_reference.py %D%/quickstart %D%/release-check %D%/run-sanitized %D%/run-tests %D%/setup.sh

# make tidy/base/core.cpp
TIDY_CPPFLAGS = $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) $(ROCM_CPPFLAGS) $(CURL_CPPFLAGS) \
  $(PUGIXML_CPPFLAGS) $(UCX_CPPFLAGS) $(LIBZIP_CPPFLAGS) $(HDF5_CPPFLAGS) $(NVTX_CPPFLAGS) \
  $(addprefix -isystem ,$(shell mpicxx --showme:incdirs)) $(CPPFLAGS)
TIDY_FLAGS = -std=c++20 $(TIDY_CPPFLAGS) $(WARNING_FLAGS) -Wno-sign-conversion -fno-caret-diagnostics
TIDY = clang-tidy-22 --quiet $(abs_srcdir)/$(@:tidy/%=%) -- $(TIDY_FLAGS) -include-pch $<
CLEANFILES += tidy.pch tidy-tests.pch
tidy.pch tidy-tests.pch: $(srcdir)/%D%/precompiled.hpp
	clang++-22 -x c++-header $(TIDY_FLAGS) -w -fpch-instantiate-templates $(if $(findstring tests,$@),-include gmock/gmock.h) \
	  $< -o $@
tidy/%_test.cpp: tidy-tests.pch
	$(TIDY)
tidy/%.cpp: tidy.pch
	$(TIDY)
tidy/%.c:
	clang-tidy-22 --quiet $(abs_srcdir)/$*.c -- $(TIDY_CPPFLAGS) $(AM_CFLAGS) -fno-caret-diagnostics \
	  $(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3-embed))

# With that HOME, a default under ~ stays as it is declared.
PARAMETER_REFERENCE = HOME='~' bin/tenon_info --json --mca mca_base_param_files none \
  --mca mca_base_component_path SYSTEM_DEFAULT --mca mca_base_component_show_load_errors none | \
  python3 $(srcdir)/%D%/parameter_reference.py

.PHONY: update-docs check-docs
update-docs: all
	$(PARAMETER_REFERENCE) >$(srcdir)/docs/parameters.md

check-docs: all
	$(PARAMETER_REFERENCE) | diff -u $(srcdir)/docs/parameters.md - || { echo "run: make update-docs"; exit 1; }
