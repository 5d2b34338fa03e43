// Package images adds verifyImages and the imageRegistry context to the engine. Import it for that effect:
//
//	import _ "github.com/stile-policy/stile/engine/images"
//
// Package engine/cel imports it too. A program with neither refuses such policies by name.
//
// The engine reaches no registry and checks no signature. It asks its host, with engine.QueryImages,
// in the terms that this package defines.
package images

import (
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/verify/imagerule"
)

func init() { compile.Register(imagerule.Extension) }
