// Command floor serves the webhook that decides nothing, against which Stile's
// server is measured.
package main

import "github.com/stile-policy/stile/bench/internal/drive/floor"

func main() { floor.Main("floor", floor.Handler()) }
