// Package stress runs the stile program under more load, and for longer, than
// it should meet. The tests need Linux and the build tag e2e.
package stress
