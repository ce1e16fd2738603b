TENON_COMPONENT([table], [lines])
