package gcc

import (
	"slices"
	"strings"
)

// assemblers are how the producers of assemblers begin. LLVM's has clang's, and cannot be told.
var assemblers = []string{"GNU AS ", "NASM ", "yasm "}

// IsAssembler reports whether DWARF's producer of a unit is an assembler, which reads no profile.
func IsAssembler(producer string) bool {
	return slices.ContainsFunc(assemblers, func(name string) bool { return strings.HasPrefix(producer, name) })
}
