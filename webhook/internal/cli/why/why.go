// Package why explains what a cluster's Stile makes of a request. It only reads the cluster.
package why

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// maxDocuments bounds the calls that one question makes.
const maxDocuments = 200

// Question is a request, and the installation that is to judge it.
type Question struct {
	// Documents are the objects of a file. Without any, Type and Name say which stored one.
	Documents  []engine.Document
	Type, Name string
	// Namespace is that of an object which names none. If empty, it is the kubeconfig's.
	Namespace string
	// Operation, if empty, is an update of an object that exists, and otherwise its creation.
	Operation engine.Operation
	// User, if empty, is the caller.
	User   string
	Groups []string

	// StileNamespace, if empty, is found from the webhooks of StileName.
	StileName, StileNamespace string
	Overrides                 *ServerFlags

	Registry *offline.Registry
	// MakesCalls lets policies call services, and send the API server more than reads.
	MakesCalls bool
	Explain    bool
}

// inquiry is the answering of one question.
type inquiry struct {
	Question
	client       *kube.Client
	catalog      *kube.Catalog
	installation *installation
	host         *host
	policies     map[engine.PolicyID]*offline.Policy
	set          *engine.Set
	// exceptionNames are those that are stored or proposed, which a new exception must not overwrite.
	exceptionNames map[kube.Key]bool
	notes          []string
}

// Ask answers a question. The error says why it cannot be answered at all.
func Ask(ctx context.Context, client *kube.Client, question Question) (*Report, error) {
	if len(question.Documents) > maxDocuments {
		return nil, fmt.Errorf("there are %d objects, and why takes up to %d: 'stile apply --cluster' judges more", len(question.Documents), maxDocuments)
	}
	ctx, stop := context.WithCancel(ctx) // Look-ups start watches.
	defer stop()
	discovery := kube.NewDiscovery(client)
	catalog, err := discovery.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	q := &inquiry{Question: question, client: client, catalog: catalog}
	q.host = newHost(ctx, client, discovery, question.MakesCalls)
	var images offline.Cluster
	closeRegistry := images.OpenRegistry(question.Registry, client)
	defer closeRegistry()
	q.host.images = images.Registry

	user, err := q.user(ctx)
	if err != nil {
		return nil, err
	}
	requests, err := q.requests(ctx, user)
	if err != nil {
		return nil, err
	}
	if q.installation, err = q.findInstallation(ctx); err != nil {
		return nil, err
	}
	if err := q.readPolicies(ctx, requests); err != nil {
		return nil, err
	}
	report := &Report{Version: reportVersion, Verdict: Admitted, User: user.Username, Groups: user.Groups}
	for _, r := range requests {
		answer, err := q.answer(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.resource.ID, err)
		}
		report.add(answer)
	}
	report.Notes = q.notes
	return report, ctx.Err()
}

func (q *inquiry) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(q.notes, text) {
		q.notes = append(q.notes, text)
	}
}

func (q *inquiry) user(ctx context.Context) (engine.UserInfo, error) {
	if q.User != "" {
		return impersonated(q.User, q.Groups), nil
	}
	var review struct {
		Status struct{ UserInfo engine.UserInfo }
	}
	err := q.client.Send(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", struct{}{}, &review)
	if err != nil {
		return engine.UserInfo{}, errors.Join(errors.New("the API server does not say who you are, so give --as"), err)
	}
	return review.Status.UserInfo, nil
}

// impersonated has the groups that the API server gives for kubectl's --as and --as-group.
func impersonated(name string, groups []string) engine.UserInfo {
	groups = slices.Clone(groups)
	account, isAccount := strings.CutPrefix(name, "system:serviceaccount:")
	if namespace, _, isWhole := strings.Cut(account, ":"); isAccount && isWhole && len(groups) == 0 {
		groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	implied := "system:authenticated"
	if name == engine.AnonymousUser {
		implied = "system:unauthenticated"
	}
	if !slices.Contains(groups, implied) && !slices.Contains(groups, "system:unauthenticated") {
		groups = append(groups, implied)
	}
	return engine.UserInfo{Username: name, Groups: groups}
}
