TENON_COMPONENT([op], [highway])
