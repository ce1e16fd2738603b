TENON_COMPONENT([storage], [hf], [$CURL_missing])
