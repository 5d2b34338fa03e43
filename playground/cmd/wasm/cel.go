//go:build wasip1 && cel

package main

// The tag makes stile-cel.wasm, which the page loads only for a policy that needs it.
import (
	_ "github.com/stile-policy/stile/engine/cel"
	_ "github.com/stile-policy/stile/playground/internal/imagemocks"
	_ "github.com/stile-policy/stile/playground/internal/progname"
)
