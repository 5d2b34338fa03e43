// Package imagerule compiles and runs verifyImages, and the context entry imageRegistry.
package imagerule

import (
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Extension is what package engine/images registers.
var Extension = compile.Extension{
	Bodies:  map[string]func(cursor.Node, *program.Rule){"verifyImages": compileRule},
	Sources: map[string]func(cursor.Node) program.Source{"imageRegistry": compileRegistryEntry},
}
