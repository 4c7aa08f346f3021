package pgokit

import (
	"context"
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// WriteFile replaces the file at path with what fill writes. The file is replaced
// whole or not at all, as by the WriteFile functions of the other packages.
//
// The bytes go, unbuffered, to a temporary file in the same directory. Once fill
// has returned nil, that file is synced and renamed to path. On any error, or if
// ctx ends first, it is removed and path stays as it was. Writes fail once ctx
// has ended. The error names path, and wraps that of fill, ctx or the system.
//
// An existing file keeps its mode bits, and only the owner can read its new
// content until that is complete. It is still a new file: its owner and group are
// the caller's, and other hard links keep the old content. A file that did not
// exist gets 0666, less the umask. A symbolic link is followed, and stays.
//
// A device, a pipe or an open descriptor such as /dev/stdout cannot be replaced.
// It is appended to directly, so an error may leave a part written. In all other
// cases the writer is an [io.Seeker] too. It is valid until fill returns.
func WriteFile(ctx context.Context, path string, fill func(io.Writer) error) error {
	return atomicfile.Write(ctx, path, fill)
}
