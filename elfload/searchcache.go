package elfload

import (
	"encoding/binary"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
)

// debuginfodCaches returns where the clients of debuginfod, LLVM's and that of
// elfutils, keep what they have downloaded.
func debuginfodCaches() []string {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return []string{dir}
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	return []string{filepath.Join(dir, "llvm-debuginfod", "client"), filepath.Join(dir, "debuginfod_client")}
}

// pathsInCache returns the names that the two clients give to the debug file of a
// build id in hexadecimal. LLVM's is a hash of the path that it asks the server for.
func pathsInCache(dir, id string) []string {
	paths := []string{filepath.Join(dir, id, "debuginfo")}
	if request := "buildid/" + id + "/debuginfo"; len(request) <= len(xxh3Secret) {
		paths = append(paths, filepath.Join(dir, "llvmcache-"+strconv.FormatUint(xxh3([]byte(request)), 10)))
	}
	return paths
}

// xxh3Secret is the start of the default secret in the specification of XXH3.
const xxh3Secret = "" +
	"\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c" +
	"\xde\xd4\x6d\xe9\x83\x90\x97\xdb\x72\x40\xa4\xa4\xb7\xb3\x67\x1f" +
	"\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d\xcc\xff\x72\x21" +
	"\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c" +
	"\x3c\x28\x52\xbb\x91\xc3\x00\xcb\x88\xd0\x65\x8b\x1b\x53\x2e\xa3" +
	"\x71\x64\x48\x97\xa2\x0d\xf9\x4e\x38\x19\xef\x46\xa9\xde\xac\xd8" +
	"\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b\x4f\x1d" +
	"\x8a\x51\xe0\x4b\xcd\xb4\x59\x31\xc8\x9f\x7e\xc9\xd9\x78\x73\x64"

// xxh3 returns the 64-bit XXH3 hash of 17 to 128 bytes, with no seed. It mixes pairs
// of blocks, one from each end, until they meet.
func xxh3(data []byte) uint64 {
	const blockSize, lengthPrime, finalPrime = 16, 0x9e3779b185ebca87, 0x165667919e3779f9
	word := binary.LittleEndian.Uint64
	secret := []byte(xxh3Secret)
	sum := uint64(len(data)) * lengthPrime
	for at := 0; 2*at < len(data); at += blockSize {
		for _, block := range [][]byte{data[at:], data[len(data)-at-blockSize:]} {
			high, low := bits.Mul64(word(block)^word(secret), word(block[8:])^word(secret[8:]))
			sum += high ^ low
			secret = secret[blockSize:]
		}
	}
	sum = (sum ^ sum>>37) * finalPrime
	return sum ^ sum>>32
}
