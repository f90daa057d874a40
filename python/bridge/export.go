package main

// #include <stdint.h>
// #include <stdlib.h>
// typedef struct { void *data; size_t bytes; } array;
import "C"

import "unsafe"

// trellis_call runs a verb. Its reply is nil, or JSON that the caller must pass to trellis_free.
//
//export trellis_call
func trellis_call(verb *C.char, handle C.uint64_t, args *C.char, arrays *C.array, count C.int) *C.char {
	c := call{handle: uint64(handle), args: C.GoString(args), arrays: make([][]byte, count)}
	for i, a := range unsafe.Slice(arrays, count) {
		c.arrays[i] = unsafe.Slice((*byte)(a.data), a.bytes)
	}
	reply := c.run(C.GoString(verb))
	if reply != nil {
		return C.CString(string(reply))
	}
	return nil
}

//export trellis_free
func trellis_free(reply *C.char) { C.free(unsafe.Pointer(reply)) }
