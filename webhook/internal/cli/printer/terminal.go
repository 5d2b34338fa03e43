package printer

import (
	"io"
	"os"

	"golang.org/x/term"
)

// WantsColor reports whether out is a terminal whose user has not declined colour.
func WantsColor(out io.Writer) bool { return os.Getenv("NO_COLOR") == "" && takesControls(out) }

func takesControls(out io.Writer) bool { return os.Getenv("TERM") != "dumb" && IsTerminal(out) }

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
