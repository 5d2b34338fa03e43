package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/cli/replay"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/decisionlog"
)

// requestKey is what a review and an audit event both say of a request. They share no identifier.
type requestKey struct {
	user, group, resource, subresource, namespace string
	// deletes is all that the verb shows, since a patch can be a creation.
	deletes bool
}

func (k requestKey) normal() requestKey {
	if k.resource == "namespaces" { // A Namespace is in itself, but not yet at its creation.
		k.namespace = ""
	}
	return k
}

// decision is a line of the shadow's log.
type decision struct {
	key            requestKey
	time           time.Time
	name           string
	phase, outcome string
	rules          []string
	// candidates are the requests that it can be about.
	candidates []*request
}

// request is a write in the audit log.
type request struct {
	key        requestKey
	id, name   string
	start, end time.Time
	verdict
	denial    string
	decisions []*decision
	// isAmbiguous is set if a decision may be about it or about another.
	isAmbiguous bool
}

// verdict is what the audit log shows that Kyverno did, for the groups that move.
type verdict struct {
	denied, deniedEarly bool
	// mutatedBefore and mutatedAfter say on which side of the shadow's webhook it changed the object.
	mutatedBefore, mutatedAfter bool
	// isHidden is set if something else refused the request, since only one refusal is logged.
	isHidden bool
}

// readLog names each line that cannot be read, and goes on. visit says whether a line was of its format.
func (c *check) readLog(ctx context.Context, log Log, what string, visit func([]byte) (bool, error)) {
	bad := func(line int, cause string) {
		c.say(Unchecked, ofRequests, fmt.Sprintf("%s:%d", log.Name, line), "%s", cause)
	}
	hasAny := false
	err := replay.Records(log, func(object []byte, line int) error {
		isOne, err := visit(object)
		hasAny = hasAny || isOne
		if errors.Is(err, errTooMany) {
			return err
		} else if err != nil {
			bad(line, err.Error())
		}
		return ctx.Err()
	}, bad)
	if err != nil {
		c.cannotRead(ofRequests, log.Name, err)
	} else if !hasAny {
		c.say(Unchecked, ofRequests, log.Name, "it has no %s", what)
	}
}

// decisionOf gives nil for another line of a Pod's log.
func decisionOf(text []byte) (*decision, error) {
	var line struct {
		decisionlog.Record
		Review struct {
			Request struct {
				Resource, RequestResource struct{ Group, Resource string }
				SubResource               string
			}
		} `json:"review"`
		Version any `json:"version"` // Other lines have a version that is no number.
	}
	err := json.Unmarshal(text, &line)
	switch {
	case err != nil:
		return nil, err
	case line.Phase == "" || line.Version == nil:
		return nil, nil
	case line.Version != float64(decisionlog.Version):
		return nil, fmt.Errorf("a decision of version %.20v, and this Stile reads version %d", fmt.Sprint(line.Version), decisionlog.Version)
	}
	review := line.Review.Request
	resource := cmp.Or(review.RequestResource, review.Resource)
	d := &decision{time: line.Time, name: line.Name, phase: line.Phase, outcome: line.Outcome}
	d.key = requestKey{line.User, resource.Group, resource.Resource, review.SubResource, line.Namespace, line.Operation == "DELETE"}.normal()
	for _, rule := range line.Rules[:min(len(line.Rules), 4)] {
		if d.outcome == "denied" {
			d.rules = append(d.rules, clip.Message(fmt.Sprintf("Stile: %s/%s: %s: %s", rule.Policy, rule.Rule, rule.Status, rule.Message)))
		}
	}
	return d, nil
}

type auditEvent struct {
	AuditID, Stage, Verb                     string
	User, ImpersonatedUser                   struct{ Username string }
	ObjectRef                                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	RequestReceivedTimestamp, StageTimestamp time.Time
	Annotations                              map[string]string
	ResponseStatus                           struct {
		Code    int
		Message string
	}
}

var (
	deniedBy       = regexp.MustCompile(`admission webhook "([^"]+)" denied the request`)
	kyvernoWebhook = regexp.MustCompile(`^(?:([a-z]+pol)\.)?(validate|mutate)\.kyverno\.svc`)
)

// isMoved reports whether a webhook is one on which Kyverno serves a group that moves.
func (c *check) isMoved(webhook string) bool {
	found := kyvernoWebhook.FindStringSubmatch(webhook)
	return found != nil && (found[1] == "" && c.moves(policygroup.Classic) || found[1] != "" && c.moves(policygroup.CEL))
}

// requestOf gives nil for an event that admission never sees, or that is not a request's last.
func (c *check) requestOf(e *auditEvent) *request {
	ref := e.ObjectRef
	connects := slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, ref.Subresource)
	deletes := strings.HasPrefix(e.Verb, "delete")
	if e.Stage != "ResponseComplete" || ref.Resource == "" || !connects && !deletes && !slices.Contains([]string{"create", "update", "patch"}, e.Verb) {
		return nil
	}
	r := &request{id: e.AuditID, name: ref.Name, start: e.RequestReceivedTimestamp, end: e.StageTimestamp}
	r.key = requestKey{cmp.Or(e.ImpersonatedUser.Username, e.User.Username), ref.APIGroup, ref.Resource, ref.Subresource, ref.Namespace, deletes}.normal()
	if found := deniedBy.FindStringSubmatch(e.ResponseStatus.Message); found != nil && c.isMoved(found[1]) {
		r.denied, r.deniedEarly, r.denial = true, strings.Contains(found[1], "mutate."), clip.Message(e.ResponseStatus.Message)
	}
	const firstRefusal, conflict = 400, 409 // A conflict comes from storage, after every webhook.
	r.isHidden = !r.denied && e.ResponseStatus.Code >= firstRefusal && (e.ResponseStatus.Code != conflict || deniedBy.MatchString(e.ResponseStatus.Message))
	for key, text := range e.Annotations {
		if !strings.HasPrefix(key, "mutation.webhook.admission.k8s.io/") {
			continue
		}
		call := fromJSON(text, struct {
			Configuration, Webhook string
			Mutated                bool
		}{})
		switch {
		case !call.Mutated || !c.isMoved(call.Webhook):
		case call.Configuration < c.Release.Name+"-resource-mutating-webhook-cfg": // The API server calls them in the order of their names.
			r.mutatedBefore = true
		default:
			r.mutatedAfter = true
		}
	}
	return r
}
