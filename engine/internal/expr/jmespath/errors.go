package jmespath

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var errMissingKey = errors.New("missing key")

// IsMissingKey reports whether an expression failed by reading a key that an
// object lacks. It is false for any error of a Scope.
func IsMissingKey(err error) bool { return errors.Is(err, errMissingKey) }

// missingKey is the compiled key itself, so that a miss allocates nothing.
type missingKey string

// Error has Kyverno's words, which reach users in denials.
func (k *missingKey) Error() string { return `Unknown key "` + string(*k) + `" in path` }

func (k *missingKey) Is(target error) bool { return target == errMissingKey }

// variableError is a missing key in the definition of a variable. It does not
// unwrap, because the expression that uses the variable has missed nothing.
type variableError struct{ cause error }

func (e variableError) Error() string { return e.cause.Error() }

// failScope marks err as one that no operator may absorb.
func (m *Machine) failScope(err error) (value.Value, error) {
	if m.scopeFailed = true; IsMissingKey(err) {
		err = variableError{err}
	}
	return value.Value{}, err
}

// mustStop reports whether the error in hand is the Scope's or the Meter's.
func (m *Machine) mustStop() bool { return m.scopeFailed || m.Meter.Err() != nil }

// exceeded is what to return when the Meter refuses.
func (m *Machine) exceeded() (value.Value, error) { return value.Value{}, m.Meter.Err() }
