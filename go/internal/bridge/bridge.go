// Package bridge holds what the packages kmirror and kmirrortest share. Each has C types of its
// own, so only untyped pointers pass between them.
package bridge

// #include <stdlib.h>
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// Lend makes a `context` that C may keep until Recall.
func Lend(value any) unsafe.Pointer {
	context := C.malloc(C.size_t(unsafe.Sizeof(cgo.Handle(0))))
	*(*cgo.Handle)(context) = cgo.NewHandle(value)
	return context
}

// Lent gives the value of a context.
func Lent[T any](context unsafe.Pointer) T {
	return (*cgo.Handle)(context).Value().(T)
}

// Recall frees a context.
func Recall(context unsafe.Pointer) {
	(*cgo.Handle)(context).Delete()
	C.free(context)
}

// A Listener is what a host reports to: an engine, or a stand-in of the contract suites. The
// pointers are to the structs of kmirror.h, and the results are its codes.
type Listener interface {
	Create(host unsafe.Pointer) int32
	OnCatalog(catalog unsafe.Pointer) int32
	OnLeadership(leadership unsafe.Pointer) int32
	OnLeadershipLost(partition unsafe.Pointer) int32
	Destroy()
}

// Package kmirror sets these.
var (
	// Start is kmirror.Start with another listener. It takes a Host and gives an *Engine.
	Start func(host any, listener Listener) (any, error)
	// Call makes a call that returns a kmirror_code, and gives its error.
	Call func(call func() int32) error
	// Fail ends a token with an error.
	Fail func(token uint64, err error)
)
