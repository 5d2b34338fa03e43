package engine

import "github.com/stile-policy/stile/engine/internal/run/eval"

// ErrNoHost is what every look-up gives without a [Host]. A host that answers only some types of query
// returns it for the others. Unlike with any other error, a default in the policy does not apply.
var ErrNoHost = eval.ErrNoHost
