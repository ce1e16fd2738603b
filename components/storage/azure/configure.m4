TENON_COMPONENT([storage], [azure], [${CURL_missing:-$PUGIXML_missing}])
