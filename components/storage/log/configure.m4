TENON_COMPONENT([storage], [log])
