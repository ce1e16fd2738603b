TENON_COMPONENT([table], [tar])
