module github.com/pgokit/pgokit

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/klauspost/compress v1.21.0
	golang.org/x/arch v0.34.0
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.44.0
)
