package http1

import "net/url"

const (
	// maxTargetBytes bounds what a connection remembers: the paths of some 30 webhooks.
	maxTargetBytes = 8 << 10
	// entryBytes is about what a target takes beside its text.
	entryBytes = 128
)

var errTarget = malformed("malformed request target")

// Target is what a request line asks for.
type Target struct {
	// Path is decoded, and RawQuery is not.
	Path, RawQuery string
}

// targets remembers those of one connection, since an API server sends the same few again and again.
// Connections share none: the time that a look-up takes could tell a stranger about a secret path.
type targets struct {
	parsed map[string]Target
	bytes  int
}

func (t *targets) parse(text []byte) (Target, error) {
	if target, isKnown := t.parsed[string(text)]; isKnown {
		return target, nil
	}
	key := string(text)
	address, err := url.ParseRequestURI(key)
	if err != nil {
		return Target{}, errTarget
	}
	target := Target{address.Path, address.RawQuery}
	t.remember(key, target)
	return target, nil
}

func (t *targets) remember(key string, target Target) {
	size := len(key) + entryBytes
	if size > maxTargetBytes {
		return
	}
	if t.parsed == nil || t.bytes+size > maxTargetBytes {
		*t = targets{parsed: map[string]Target{}}
	}
	t.parsed[key] = target
	t.bytes += size
}
