TENON_DEPENDENCY([bzip2], [BZIP2], [bzlib.h], [-lbz2],
                 [BZ2_bzlibVersion()], [libbz2-dev])
TENON_COMPONENT([codec], [bzip2], [$BZIP2_missing])
