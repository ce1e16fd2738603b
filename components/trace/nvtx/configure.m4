# NVTX is only headers, and comes with the CUDA toolkit.
for tenon_directory in "$CUDA_HOME" "$with_cuda"; do
  test -f "$tenon_directory/include/nvtx3/nvToolsExt.h" && tenon_cuda=$tenon_directory
done
TENON_DEPENDENCY([nvtx], [NVTX], [nvtx3/nvToolsExt.h], [], [nvtxRangePop()], [the CUDA toolkit], [], [$tenon_cuda])
TENON_COMPONENT([trace], [nvtx], [$NVTX_missing])
