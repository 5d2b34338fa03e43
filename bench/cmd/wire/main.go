// Command wire serves the floor's replies from a bare TLS loop, which is the
// least that a webhook in Go can cost.
package main

import "github.com/stile-policy/stile/bench/internal/drive/floor"

func main() { floor.WireMain() }
