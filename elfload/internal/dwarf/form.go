package dwarf

import (
	"math"

	"github.com/pgokit/pgokit/elfload/internal/section"
)

// A form is the encoding of a value.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
	formLLVMAddrx     form = 0x2001 // an index, and an offset from that address
)

func readForm(c *section.Cursor) form { return form(min(c.ULEB(), math.MaxUint16)) }

// A value is an attribute as it is written: a number, an index or an offset.
// That of formString is the offset of the string.
type value struct {
	number uint64
	addend uint32 // of formLLVMAddrx
	form   form
}

func (f format) fixedSize(form form) (size uint8, ok bool) {
	switch form {
	case formFlagPresent, formImplicitConst:
		return 0, true
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1, true
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2, true
	case formStrx3, formAddrx3:
		return 3, true
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4, true
	case formAddr:
		return f.addrSize, true
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8, true
	case formRefAddr:
		if f.version == 2 {
			return f.addrSize, true
		}
		return f.offsetSize, true
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return f.offsetSize, true
	}
	return 0, false
}

func (f format) readValue(c *section.Cursor, form form) value {
	if form == formIndirect {
		form = readForm(c)
	}
	v := value{form: form}
	switch form {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx,
		formGNUAddrIndex, formGNUStrIndex:
		v.number = c.ULEB()
	case formSdata:
		v.number = uint64(c.SLEB())
	case formLLVMAddrx:
		v.number = c.ULEB()
		v.addend = c.U32()
	case formString:
		v.number = c.Offset()
		c.CBytes()
	case formBlock, formExprloc:
		c.Skip(c.ULEB())
	case formBlock1:
		c.Skip(c.Uint(1))
	case formBlock2:
		c.Skip(c.Uint(2))
	case formBlock4:
		c.Skip(c.Uint(4))
	case formData16:
		c.Skip(16)
	default:
		size, ok := f.fixedSize(form)
		if !ok {
			c.Failf(section.ErrUnsupported, "unknown DWARF form %#x", uint16(form))
		}
		v.number = c.Uint(size)
	}
	return v
}

func (v value) isAddress() bool {
	switch v.form {
	case formAddr, formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex, formLLVMAddrx:
		return true
	}
	return false
}
