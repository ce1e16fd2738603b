TENON_DEPENDENCY([libdeflate], [LIBDEFLATE], [libdeflate.h], [-ldeflate],
                 [libdeflate_free_decompressor(0)], [libdeflate-dev])
TENON_COMPONENT([codec], [libdeflate], [$LIBDEFLATE_missing])
