TENON_COMPONENT([table], [gguf])
