TENON_DEPENDENCY([brotli], [BROTLI], [brotli/decode.h], [-lbrotlidec],
                 [BrotliDecoderVersion()], [libbrotli-dev])
TENON_COMPONENT([codec], [brotli], [$BROTLI_missing])
