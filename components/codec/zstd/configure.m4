TENON_DEPENDENCY([zstd], [ZSTD], [zstd.h], [-lzstd],
                 [ZSTD_freeDCtx(0)], [libzstd-dev])
TENON_COMPONENT([codec], [zstd], [$ZSTD_missing])
