TENON_DEPENDENCY([lz4], [LZ4], [lz4frame.h], [-llz4],
                 [LZ4F_getVersion()], [liblz4-dev])
TENON_COMPONENT([codec], [lz4], [$LZ4_missing])
