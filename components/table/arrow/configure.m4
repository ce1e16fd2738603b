TENON_COMPONENT([table], [arrow], [$FLATBUFFERS_missing])
