_target_: evenhand.words.data.UserVectors
path: ???
member: null  # the file inside a zip
output: null  # a name like vectors.bin or vectors.vec.gz; null keeps the format
