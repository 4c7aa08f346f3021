//go:build !linux || !amd64

package groundtruth

import "errors"

// Step needs Linux on x86-64, and here returns [errors.ErrUnsupported].
func Step(string) (*Trace, error) { return nil, errors.ErrUnsupported }
