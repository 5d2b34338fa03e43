package protocol

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Program is the verifier's name.
const Program = "stile-verifier"

// format changes whenever a message does. It is all that two builds without a release can go by.
const format = "1"

// release is set by the linker, in both programs.
var release string

// Version is what the two programs must agree on.
func Version() string { return strings.TrimSpace(format + " " + release) }

const greeting = Program + " protocol "

func greet(out io.Writer) error {
	_, err := io.WriteString(out, "\n"+greeting+Version()+"\n")
	return err
}

// awaitGreeting passes over what a library printed while it was initialised.
func awaitGreeting(in *bufio.Reader) error {
	const mostLines = 100
	for range mostLines {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("it did not say its version: %w", err)
		}
		if version, isGreeting := strings.CutPrefix(strings.TrimSpace(string(line)), greeting); isGreeting {
			return checkVersion(version)
		}
	}
	return fmt.Errorf("it did not say its version in %d lines", mostLines)
}

func checkVersion(version string) error {
	itsFormat, itsRelease, _ := strings.Cut(version, " ")
	if itsFormat != format || (itsRelease != release && itsRelease != "" && release != "") {
		return fmt.Errorf("it is of another version (%q, and stile is %q): install both from one release", version, Version())
	}
	return nil
}
