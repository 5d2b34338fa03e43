package lookup

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/egress"
)

const (
	maxServiceAnswerBytes = 2 << 20
	maxCABundles          = 32
)

// services calls servers other than the API server. They never get Stile's own credentials.
type services struct {
	tokenFile string

	mu      sync.Mutex
	clients map[string]*http.Client // by CA bundle
}

func (s *services) ask(ctx context.Context, query engine.Query, in *intake) (answer, error) {
	client, err := s.clientFor(query.CABundle)
	if err != nil {
		return answer{}, err
	}
	request, err := s.newRequest(ctx, query)
	if err != nil {
		return answer{}, withoutURL(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 && !query.WithStatus {
		return answer{}, fmt.Errorf("it answered HTTP %d", response.StatusCode)
	}
	body, err := io.ReadAll(in.through(io.LimitReader(response.Body, maxServiceAnswerBytes+1)))
	if len(body) > maxServiceAnswerBytes {
		return answer{}, fmt.Errorf("the answer is over the limit of %d bytes", maxServiceAnswerBytes)
	}
	return answer{response.StatusCode, body}, err
}

// withoutURL drops the URL from an error that whoever made the request will see: it may hold a credential.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (s *services) newRequest(ctx context.Context, query engine.Query) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, query.Method, query.URL, bytes.NewReader(query.Body))
	if err != nil {
		return nil, err
	}
	for key, values := range query.Headers {
		request.Header[http.CanonicalHeaderKey(key)] = values
	}
	if query.Body != nil && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.tokenFile != "" && request.Header.Get("Authorization") == "" {
		token, err := os.ReadFile(s.tokenFile) // The kubelet renews it.
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+string(bytes.TrimSpace(token)))
	}
	return request, nil
}

func (s *services) clientFor(caBundle string) (*http.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if client := s.clients[caBundle]; client != nil {
		return client, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caBundle != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, errors.New("caBundle has no PEM certificate")
		}
	}
	if s.clients == nil || len(s.clients) >= maxCABundles {
		s.clients = map[string]*http.Client{} // The old ones' connections close when idle.
	}
	s.clients[caBundle] = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Control: egress.RefuseMetadataAddress}).DialContext,
			TLSClientConfig: config, MaxIdleConns: maxCallsInFlight, MaxIdleConnsPerHost: maxCallsInFlight, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s.clients[caBundle], nil
}
