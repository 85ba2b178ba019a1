module kmirror

go 1.24
