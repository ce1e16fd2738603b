TENON_COMPONENT([storage], [gcs], [$CURL_missing])
