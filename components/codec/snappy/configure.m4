TENON_DEPENDENCY([snappy], [SNAPPY], [snappy.h], [-lsnappy],
                 [snappy::MaxCompressedLength(0)], [libsnappy-dev])
TENON_COMPONENT([codec], [snappy], [$SNAPPY_missing])
