TENON_DEPENDENCY([zlib], [ZLIB], [zlib.h], [-lz],
                 [zlibVersion()], [zlib1g-dev])
TENON_COMPONENT([codec], [zlib], [$ZLIB_missing])
