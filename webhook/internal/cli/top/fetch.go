// Package top asks a running Stile what its policies have done, and chooses what to show.
package top

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

const (
	maxReportBytes = 64 << 20
	callTimeout    = 30 * time.Second
	// After a rotation of the path's Secret, the pass is a moment behind.
	passTries, passPause = 4, time.Second
)

// ErrForbidden is in the error of a reader who lacks a right.
var ErrForbidden = errors.New("you lack a right")

// Installation is one Stile in a cluster.
type Installation struct {
	Client          *kube.Client
	Namespace, Name string
}

// Fetch returns the report on every policy.
func (i Installation) Fetch(ctx context.Context) (*usage.Report, error) {
	for try := 1; ; try++ {
		access, err := i.readAccess(ctx)
		if err != nil {
			return nil, err
		}
		answer, err := i.ask(ctx, access)
		switch {
		case err == nil:
			return decode(answer)
		case kube.IsUnauthorized(err):
			return nil, i.lacks("create", "services/proxy", access.Service, err)
		case !kube.HasCode(err, http.StatusForbidden):
			return nil, fmt.Errorf("asking Stile at %s: %w", cmp.Or(access.URL, "the Service "+access.Service), err)
		case try == passTries || !loop.Sleep(ctx, passPause):
			return nil, fmt.Errorf("the pass in the Secret %s, which Stile's leader renews, was refused: %w", usage.SecretOf(i.Namespace, i.Name), err)
		}
	}
}

func (i Installation) lacks(verb, resource, name string, refusal error) error {
	return fmt.Errorf("%w: %s on %s named %s, in the namespace %s. The Role %s-top there has it\nThe API server says: %w",
		ErrForbidden, verb, resource, name, i.Namespace, i.Name, refusal)
}

func (i Installation) readAccess(ctx context.Context) (access usage.Access, err error) {
	key := usage.SecretOf(i.Namespace, i.Name)
	var secret struct{ Data map[string][]byte }
	err = i.Client.Get(ctx, kube.Secrets.Path(key.Namespace, key.Name), &secret)
	switch {
	case kube.HasCode(err, http.StatusForbidden):
		return access, i.lacks("get", "secrets", key.Name, err)
	case kube.IsNotFound(err):
		return access, fmt.Errorf("there is no Secret %s, which Stile's leader writes: check --namespace and --name, and that Stile runs and has this release", key)
	case err != nil:
		return access, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	err = json.Unmarshal(secret.Data[usage.AccessKey], &access)
	if err != nil || (access.Service == "" && !strings.HasPrefix(access.URL, "https://")) {
		return usage.Access{}, fmt.Errorf("the Secret %s was not written by this release of Stile: its %s cannot be read", key, usage.AccessKey)
	}
	return access, nil
}

func (i Installation) ask(ctx context.Context, access usage.Access) ([]byte, error) {
	pass, _ := json.Marshal(access.Pass) // This type always encodes.
	if access.Service == "" {
		return askURL(ctx, access, pass)
	}
	path := kube.Services.Path(i.Namespace, access.Service) + "/proxy" + usage.Route
	return i.Client.Do(ctx, kube.Call{Method: http.MethodPost, Path: path, Body: pass, MaxBytes: maxReportBytes})
}

// askURL calls a Stile outside the cluster, for which the API server has no proxy. It sends none of the kubeconfig's credentials.
func askURL(ctx context.Context, access usage.Access, pass []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: new(tls.Config), DisableKeepAlives: true}
	if access.CABundle != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(access.CABundle))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(access.URL, "/")+usage.Route, bytes.NewReader(pass))
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReportBytes))
	if err != nil || response.StatusCode == http.StatusOK {
		return answer, err
	}
	refusal := &kube.StatusError{Message: response.Status}
	_ = json.Unmarshal(answer, refusal) // Without a message, the status says it.
	refusal.Code = response.StatusCode
	return nil, refusal
}

func decode(answer []byte) (*usage.Report, error) {
	var report usage.Report
	err := json.Unmarshal(answer, &report)
	if err != nil {
		return nil, fmt.Errorf("reading Stile's report: %w", err)
	}
	if report.Version != usage.Version {
		return nil, fmt.Errorf("the report has version %d, and this command reads %d: use the release that the cluster runs", report.Version, usage.Version)
	}
	return &report, nil
}
