package value

import (
	"encoding/binary"
	"unsafe"
)

// Get returns the member named key, or Absent. It scans, because Kubernetes
// objects are small; use an Index to look up many keys of one object.
//
// A fifth of an evaluation is spent here. So the scan makes no call, and keeps everything in registers.
func (v Value) Get(key string) Value {
	if v.kind != Object {
		if v.kind == deferredObject {
			return OfMembers(v.deferredMembers()).Get(key)
		}
		return Value{}
	}
	const stride = unsafe.Sizeof(Member{})
members:
	for offset, end := uintptr(0), uintptr(v.size)*stride; offset < end; offset += stride {
		member := (*Member)(unsafe.Add(v.data, offset))
		if len(member.Key) != len(key) {
			continue
		}
		if len(key) < 8 {
			if (len(key) >= 4 && halvesOf(member.Key) == halvesOf(key)) || (len(key) < 4 && areEqualBytewise(member.Key, key)) {
				return member.Value
			}
			continue
		}
		// The last word may overlap the one before it.
		last := len(key) - 8
		for i := 0; i < last; i += 8 {
			if wordAt(member.Key, i) != wordAt(key, i) {
				continue members
			}
		}
		if wordAt(member.Key, last) == wordAt(key, last) {
			return member.Value
		}
	}
	return Value{}
}

// areEqualBytewise compares two strings of one length.
func areEqualBytewise(a, b string) bool {
	for i := range len(b) {
		if *(*byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(a)), i)) != b[i] {
			return false
		}
	}
	return true
}

// halvesOf joins the first four bytes of a string and its last four, which may overlap.
func halvesOf(s string) uint64 {
	start := unsafe.Pointer(unsafe.StringData(s))
	first, last := (*[4]byte)(start), (*[4]byte)(unsafe.Add(start, len(s)-4))
	return uint64(binary.LittleEndian.Uint32(first[:]))<<32 | uint64(binary.LittleEndian.Uint32(last[:]))
}

// wordAt reads eight bytes that are known to be there.
func wordAt(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// At follows a path of keys.
func (v Value) At(keys ...string) Value {
	for _, key := range keys {
		v = v.Get(key)
	}
	return v
}
