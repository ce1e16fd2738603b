TENON_COMPONENT([table], [zarr], [${LIBZIP_missing:-$ZLIB_missing}])
