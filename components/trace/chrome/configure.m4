TENON_COMPONENT([trace], [chrome])
