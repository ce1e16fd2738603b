TENON_COMPONENT([cache], [disk])
