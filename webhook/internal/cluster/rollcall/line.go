package rollcall

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	callTimeout    = 1500 * time.Millisecond
	maxAnswerBytes = 64 << 10
)

// line is one connection. A load balancer keeps it with the replica that it first reached.
type line struct {
	url       string
	transport *http.Transport
}

func newLine(config *Config, base string) *line {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		// The CA rotates, so it is read for each connection. Without one, the system's are used, as by the API server.
		dialer := tls.Dialer{Config: &tls.Config{ServerName: config.ServerName}}
		if bundle := config.CABundle(); bundle != nil {
			dialer.Config.RootCAs = x509.NewCertPool()
			dialer.Config.RootCAs.AppendCertsFromPEM(bundle)
		}
		// net/http lets a dial outlive the call that began it.
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return dialer.DialContext(ctx, network, address)
	}
	return &line{url: strings.TrimSuffix(base, "/") + Route, transport: &http.Transport{DialTLSContext: dial}}
}

func (l *line) send(ctx context.Context, c *call) (heard answer, err error) {
	timeout, maxBytes := c.limits()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, _ := json.Marshal(c) // This type always encodes.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, bytes.NewReader(body))
	if err != nil {
		return heard, err
	}
	request.Header["Idempotency-Key"] = nil // net/http then dials again if the connection has been closed.
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return heard, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxBytes))
	if err != nil {
		return heard, err
	}
	if response.StatusCode != http.StatusOK {
		return heard, &kube.StatusError{Code: response.StatusCode, Message: response.Status}
	}
	err = json.Unmarshal(text, &heard)
	return heard, err
}

func (l *line) close() { l.transport.CloseIdleConnections() }
