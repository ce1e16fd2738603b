TENON_COMPONENT([cache], [memory])
