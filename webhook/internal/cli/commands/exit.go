package commands

import "fmt"

// exitError ends the program with a status. The command has already said why.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }
