TENON_COMPONENT([codec], [checksum])
