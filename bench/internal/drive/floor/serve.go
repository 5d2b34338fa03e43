package floor

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loopback"
)

// Main is a program that serves a handler on loopback, over TLS. A peer that is
// served by it differs from the floor only in its handler.
func Main(name string, handler http.Handler) {
	run(name, func(listener net.Listener, config *tls.Config) error {
		server := http.Server{Handler: handler, TLSConfig: config, ReadHeaderTimeout: 10 * time.Second}
		return server.ServeTLS(listener, "", "")
	})
}

// acceptLoop serves a listener's connections over TLS, until it fails.
type acceptLoop func(net.Listener, *tls.Config) error

func run(name string, loop acceptLoop) {
	listen := flag.String("listen", "127.0.0.1:0", "the loopback `address` to serve on")
	cert := flag.String("tls-cert", "", "the certificate, a PEM `file` (required)")
	key := flag.String("tls-key", "", "its private key, a PEM `file` (required)")
	flag.Parse()
	fmt.Fprintln(os.Stderr, name+":", serve(loop, *listen, *cert, *key))
	os.Exit(1)
}

func serve(loop acceptLoop, address, certFile, keyFile string) error {
	if certFile == "" || keyFile == "" {
		return errors.New("--tls-cert and --tls-key are required")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return err
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if err := loopback.Check(host); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "serving on https://%s\n", listener.Addr())
	return loop(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
}
