// Package progname gives a WASM module a program name, which hosts need not pass and which klog reads as it starts.
// Packages start in the order of their paths once their imports have, so this one starts before k8s.io/klog.
package progname

import "os"

func init() {
	if len(os.Args) == 0 {
		os.Args = []string{"stile"}
	}
}
