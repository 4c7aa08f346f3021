package propeller_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/lbr"
)

// A toyFunc is a function in a tiny assembly language. Each string is a block, whose id is its
// index. A block begins with four nops, and has any of these, apart by commas:
//
//	jcc ID, jmp ID   a jump within the function
//	call NAME        a call
//	ret              a return
//	pad              marks a landing pad
//	empty            leaves out the nops
type toyFunc struct {
	name   string
	blocks []string
}

// A toy is an x86-64 binary of toyFuncs.
type toy struct {
	funcs   []toyFunc
	starts  map[string][]uint64 // of each function's blocks, and its end
	insts   map[string][][]toyInst
	version byte
}

type toyInst struct {
	op, operand string
	addr        uint64
}

const toyBase = 0x10000

// toyOpcodes are followed by a 32-bit distance, if their instruction has an operand.
var toyOpcodes = map[string]string{"nop": "\x90", "jcc": "\x0f\x85", "jmp": "\xe9", "call": "\xe8", "ret": "\xc3"}

func (i toyInst) end() uint64 {
	end := i.addr + uint64(len(toyOpcodes[i.op]))
	if i.operand != "" {
		end += 4
	}
	return end
}

func newToy(funcs ...toyFunc) *toy {
	y := &toy{funcs: funcs, starts: map[string][]uint64{}, insts: map[string][][]toyInst{}, version: 3}
	addr := uint64(toyBase)
	for _, f := range funcs {
		for _, block := range f.blocks {
			y.starts[f.name] = append(y.starts[f.name], addr)
			if !strings.Contains(block, "empty") {
				block = "nop,nop,nop,nop," + block
			}
			var insts []toyInst
			for text := range strings.SplitSeq(block, ",") {
				op, operand, _ := strings.Cut(strings.TrimSpace(text), " ")
				if toyOpcodes[op] != "" {
					insts = append(insts, toyInst{op, operand, addr})
					addr = insts[len(insts)-1].end()
				}
			}
			y.insts[f.name] = append(y.insts[f.name], insts)
		}
		y.starts[f.name] = append(y.starts[f.name], addr)
	}
	return y
}

func (y *toy) target(function string, i toyInst) uint64 {
	if i.op == "call" {
		return y.starts[i.operand][0]
	}
	id, _ := strconv.Atoi(i.operand)
	return y.starts[function][id]
}

// run adds what branch stacks show of n passes along some blocks. Callees are not followed.
func (y *toy) run(counts *lbr.Counts, n uint64, function string, path ...int) {
	start, last := y.starts[function][path[0]], uint64(0)
	for step, id := range path {
		for _, i := range y.insts[function][id] {
			last = i.addr
			isJump := i.op == "jcc" || i.op == "jmp"
			isTaken := isJump && step+1 < len(path) && y.target(function, i) == y.starts[function][path[step+1]]
			if !isTaken && i.op != "call" {
				continue
			}
			counts.AddRange(nil, lbr.Range{Start: start, End: i.addr}, n)
			counts.AddBranch(nil, lbr.Branch{From: i.addr, To: y.target(function, i)}, n)
			if isTaken {
				start = y.target(function, i)
				break
			}
			start = i.end()
		}
	}
	counts.AddRange(nil, lbr.Range{Start: start, End: max(start, last)}, n)
}

func (y *toy) code() (code []byte) {
	for _, f := range y.funcs {
		for _, i := range slices.Concat(y.insts[f.name]...) {
			code = append(code, toyOpcodes[i.op]...)
			if i.operand != "" {
				code = binary.LittleEndian.AppendUint32(code, uint32(y.target(f.name, i)-i.end()))
			}
		}
	}
	return code
}

func (y *toy) blockMap() (data []byte) {
	const isLandingPad, fallsThrough = 4, 8
	for _, f := range y.funcs {
		starts := y.starts[f.name]
		data = binary.LittleEndian.AppendUint64(append(data, y.version, 0), starts[0])
		data = binary.AppendUvarint(data, uint64(len(f.blocks)))
		for id, block := range f.blocks {
			var flags byte
			if strings.Contains(block, "pad") {
				flags |= isLandingPad
			}
			if !strings.Contains(block, "jmp") && !strings.Contains(block, "ret") {
				flags |= fallsThrough
			}
			if y.version > 1 {
				data = binary.AppendUvarint(data, uint64(id))
			}
			data = binary.AppendUvarint(append(data, 0), starts[id+1]-starts[id])
			data = append(data, flags)
		}
	}
	return data
}

func (y *toy) open(t testing.TB) *elfload.File { return y.openWithMap(t, y.blockMap()) }

// openWithMap links the toy with any content for its map.
func (y *toy) openWithMap(t testing.TB, blockMap []byte) *elfload.File {
	t.Helper()
	encode := func(dst []byte, value any) []byte {
		dst, err := binary.Append(dst, binary.LittleEndian, value)
		if err != nil {
			t.Fatal(err)
		}
		return dst
	}
	const textIndex, namesIndex, blockMapType = 1, 2, 0x6fff4c0a
	names, symbols := []byte{0}, encode(nil, elf.Sym64{})
	for _, f := range y.funcs {
		starts := y.starts[f.name]
		symbols = encode(symbols, elf.Sym64{
			Name: uint32(len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: textIndex,
			Value: starts[0], Size: starts[len(starts)-1] - starts[0],
		})
		names = append(append(names, f.name...), 0)
	}
	headers := []elf.Section64{
		{},
		{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: toyBase},
		{Type: uint32(elf.SHT_STRTAB)},
		{Type: uint32(elf.SHT_SYMTAB), Link: namesIndex},
		{Type: blockMapType},
	}
	file := make([]byte, binary.Size(elf.Header64{}))
	for i, data := range [][]byte{y.code(), names, symbols, blockMap} {
		headers[i+1].Off = uint64(len(file))
		headers[i+1].Size = uint64(len(data))
		file = append(file, data...)
	}
	encode(file[:0], elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1,
		Shoff: uint64(len(file)), Shentsize: 64, Shnum: uint16(len(headers)), Shstrndx: namesIndex,
	})
	return fromBytes(t, encode(file, headers))
}

// fromBytes opens a binary that can find no other file.
func fromBytes(t testing.TB, data []byte) *elfload.File {
	t.Helper()
	bin, err := elfload.NewFile(bytes.NewReader(data), int64(len(data)), &elfload.Options{
		Name:     "toy",
		Resolver: func(elfload.Request) (elfload.Source, error) { return elfload.Source{}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return bin
}
