package cosign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// A failure quotes this much of what the image's owner may have written.
const (
	maxReasons     = 3
	maxReasonRunes = 400
)

// outcome is a verified statement, or the reason why something is not one.
type outcome struct {
	statement         json.RawMessage
	signedAt, created time.Time
	err               error
}

// unexamined marks what could not be judged, and so may have been a verified statement.
type unexamined struct{ error }

func (u unexamined) Unwrap() error { return u.error }

// guard turns a library's panic over what a server sent into an error.
func guard(f func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = unexamined{memo.ErrPanic}
		}
	}()
	return f()
}

// conclude returns the verified statements, oldest first. One signature is enough, whatever became
// of the others. Attestations must all meet a policy's conditions, so there none may be missing.
func (w claim) conclude(outcomes []outcome) ([]json.RawMessage, error) {
	var verified []outcome
	var outage, gap error
	var reasons, others []string
	var other otherType
	for _, o := range outcomes {
		switch {
		case o.err == nil:
			verified = append(verified, o)
		case registry.IsOutage(o.err):
			outage = cmp.Or(outage, o.err)
		case errors.As(o.err, &other):
			others = append(others, fmt.Sprintf("%.*q", maxReasonRunes, string(other)))
		case errors.As(o.err, new(unexamined)):
			gap = cmp.Or(gap, o.err)
			fallthrough
		default:
			reasons = append(reasons, fmt.Sprintf("%.*s", maxReasonRunes, o.err))
		}
	}
	switch {
	case gap != nil && !w.isSignature:
		return nil, fmt.Errorf("not every %s could be examined: %.*s", w.noun(), maxReasonRunes, gap.Error())
	case outage != nil && (len(verified) == 0 || !w.isSignature):
		return nil, outage
	case len(verified) == 0 && len(reasons) == 0 && len(others) > 0:
		return nil, fmt.Errorf("no %s was found, only statements of type %s", w.noun(), firstFew(others, ", "))
	case len(verified) == 0 && len(reasons) == 0:
		return nil, fmt.Errorf("no %s was found", w.noun())
	case len(verified) == 0:
		return nil, fmt.Errorf("no %s verifies: %s", w.noun(), firstFew(reasons, "; "))
	}
	slices.SortStableFunc(verified, func(a, b outcome) int {
		return cmp.Or(a.signedAt.Compare(b.signedAt), a.created.Compare(b.created))
	})
	statements := make([]json.RawMessage, len(verified))
	for i, o := range verified {
		statements[i] = o.statement
	}
	return statements, nil
}

func firstFew(texts []string, separator string) string {
	slices.Sort(texts)
	texts = slices.Compact(texts)
	return strings.Join(texts[:min(len(texts), maxReasons)], separator)
}
