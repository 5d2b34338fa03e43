package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// CallGuard tells the look-ups that could change something. A cluster's policy would make them from here, as the user.
// It is not safe for concurrent use.
type CallGuard struct {
	Client *kube.Client
	// entries has the verdict on each GlobalContextEntry so far.
	entries map[string]error
}

var (
	errNeedsCalls = errors.New("it calls a service, or sends the API server more than a read, which needs --make-calls")
	// accessReview is the one POST that is known to change nothing.
	accessReview = regexp.MustCompile(`^/?apis/authorization\.k8s\.io/v1/(namespaces/[a-z0-9-]+/local)?subjectaccessreviews$`)
)

// Check gives an error unless the query only reads the cluster.
func (g *CallGuard) Check(ctx context.Context, query engine.Query) error {
	switch {
	case query.Type == engine.QueryService || query.Type == engine.QueryAddresses:
		return errNeedsCalls
	case query.Type == engine.QueryAPICall && !onlyReads(query.Method, query.URL):
		return errNeedsCalls
	case query.Type != engine.QueryGlobalContext:
		return nil
	}
	if g.entries == nil {
		g.entries = map[string]error{}
	}
	if _, isKnown := g.entries[query.Name]; !isKnown {
		g.entries[query.Name] = g.checkEntry(ctx, query.Name)
	}
	return g.entries[query.Name]
}

func onlyReads(method, path string) bool {
	return cmp.Or(method, http.MethodGet) == http.MethodGet || accessReview.MatchString(path)
}

// checkEntry refuses a GlobalContextEntry that would make a call which a policy may not.
func (g *CallGuard) checkEntry(ctx context.Context, reference string) error {
	var entry struct {
		Spec struct {
			APICall struct {
				Method, URLPath string
				Service         json.RawMessage
			}
		}
	}
	err := g.Client.Get(ctx, kube.GlobalContextEntries.Path("", reference), &entry)
	if dot := strings.LastIndexByte(reference, '.'); dot > 0 && kube.IsNotFound(err) { // The rest is a projection.
		err = g.Client.Get(ctx, kube.GlobalContextEntries.Path("", reference[:dot]), &entry)
	}
	if err != nil && !kube.IsNotFound(err) {
		return fmt.Errorf("reading a GlobalContextEntry: %w", err)
	}
	if call := entry.Spec.APICall; call.Service != nil || !onlyReads(call.Method, call.URLPath) {
		return errNeedsCalls
	}
	return nil
}
