package replica

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
)

// pathState stands for the keeper of the paths, and for the roll.
type pathState struct {
	newest, registered string
	isOpen             bool
	refusal            error

	wasFirst bool
	asked    int
}

func (s *pathState) Prefixes() (newest, registered string) { return s.newest, s.registered }
func (s *pathState) IsOpen() bool                          { return s.isOpen }
func (s *pathState) Ask()                                  { s.asked++ }

func (s *pathState) RefusingNewPath(isFirst bool) error {
	s.wasFirst = isFirst
	return s.refusal
}

var errLacksKey = errors.New("the replica b lacks the key")

func TestANewPathWaitsForEveryReplica(t *testing.T) {
	for name, test := range map[string]struct {
		state            pathState
		want             string
		waits, isFirst   bool
		asksForARollCall bool
	}{
		"no Secret yet":          {waits: true},
		"a deleted Secret":       {state: pathState{registered: "/old"}, want: "/old", waits: true},
		"a new installation":     {state: pathState{newest: "/new"}, want: "/new", isFirst: true},
		"at rest":                {state: pathState{newest: "/old", registered: "/old", refusal: errLacksKey}, want: "/old"},
		"a rotation":             {state: pathState{newest: "/new", registered: "/old"}, want: "/new"},
		"a replica lacks it":     {state: pathState{newest: "/new", registered: "/old", refusal: errLacksKey}, want: "/old", waits: true},
		"an upgrade that is on":  {state: pathState{newest: "/new", isOpen: true, refusal: errLacksKey}, waits: true},
		"an upgrade that's over": {state: pathState{newest: "/new", isOpen: true}, want: "/new"},
		"no roll call yet": {
			state: pathState{newest: "/new", registered: "/old", refusal: rollcall.ErrNotYetKnown}, want: "/old", waits: true, asksForARollCall: true,
		},
	} {
		choice := &prefixChoice{paths: &test.state, roll: &test.state, log: slog.New(slog.DiscardHandler)}
		prefix, ok := choice.choose()
		assert.Equal(t, test.want, prefix, name)
		assert.Equal(t, test.want != "", ok, name)
		assert.Equal(t, test.waits, choice.isWaiting.Load(), name)
		assert.Equal(t, test.isFirst, test.state.wasFirst, name)
		assert.Equal(t, test.asksForARollCall, test.state.asked > 0, name)
	}
}

func TestAWaitIsLoggedOnceAndAnApprovalIsNotTakenBack(t *testing.T) {
	var log strings.Builder
	state := &pathState{newest: "/secret-new", registered: "/secret-old"}
	choice := &prefixChoice{paths: state, roll: state, log: slog.New(slog.NewTextHandler(&log, nil))}
	var chosen []string
	for _, state.refusal = range []error{errLacksKey, errLacksKey, nil, errLacksKey} {
		prefix, _ := choice.choose()
		chosen = append(chosen, prefix)
	}
	assert.Equal(t, []string{"/secret-old", "/secret-old", "/secret-new", "/secret-new"}, chosen)
	assert.Equal(t, 1, strings.Count(log.String(), errLacksKey.Error()))
	assert.NotContains(t, log.String(), "/secret-")
}
