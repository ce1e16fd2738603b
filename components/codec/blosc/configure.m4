TENON_DEPENDENCY([blosc], [BLOSC], [blosc.h], [-lblosc],
                 [blosc_cbuffer_validate(0, 0, 0)], [libblosc-dev])
TENON_COMPONENT([codec], [blosc], [$BLOSC_missing])
