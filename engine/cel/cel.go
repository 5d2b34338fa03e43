// Package cel adds CEL to the engine: validate.cel and celPreconditions, the
// policies.kyverno.io kinds, and Kubernetes' own admission policies. Import it
// for that effect alone:
//
//	import _ "github.com/stile-policy/stile/engine/cel"
//
// A program that does not import it links no CEL, and refuses such policies by name.
package cel

import (
	_ "github.com/stile-policy/stile/engine/images" // A program with CEL has room for the rest of the language.
	"github.com/stile-policy/stile/engine/internal/cel/celpolicy"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

func init() { compile.Register(celpolicy.Extension) }
