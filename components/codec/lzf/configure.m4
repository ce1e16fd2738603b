TENON_DEPENDENCY([lzf], [LZF], [liblzf/lzf.h], [-llzf],
                 [lzf_decompress(0, 0, 0, 0)], [liblzf-dev])
TENON_COMPONENT([codec], [lzf], [$LZF_missing])
