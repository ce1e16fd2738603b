TENON_COMPONENT([codec], [shuffle])
