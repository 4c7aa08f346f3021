package wire

// clang's front end hashes a function by listing its statements and operators,
// each as a code of six bits. Up to ten codes are packed into the hash as they
// are, and a longer list gives way to its MD5 digest. LLVM 22 cuts that digest to
// 60 bits, which is also the width of the hashes of IR instrumentation.
const (
	narrowHashBits = 60
	hashCodeBits   = 6
	lastHashCode   = 32
)

// IsWideHash reports whether a function's hash uses any of the top four bits. A
// front end older than LLVM 22 sets them, and so does rustc. IR instrumentation
// sets only the lowest of them, to mark context-sensitive counts.
func IsWideHash(hash uint64) bool { return hash>>narrowHashBits != 0 }

// IsPackedHash reports whether a function's hash is a short list of the front
// end's codes. About one digest of 60 bits in a thousand also looks like one.
func IsPackedHash(hash uint64) bool {
	if IsWideHash(hash) {
		return false
	}
	for ; hash != 0; hash >>= hashCodeBits {
		code := hash % (1 << hashCodeBits)
		if code == 0 || code > lastHashCode {
			return false
		}
	}
	return true
}
