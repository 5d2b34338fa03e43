// Package launch runs `stile serve` as a child process, for the demo and for tests.
package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

var everyAddress = regexp.MustCompile(`^(\[::\]|0\.0\.0\.0):`)

// Server is a running `stile serve` with a certificate of its own.
type Server struct {
	URL string
	CA  []byte
	// Client trusts CA.
	Client  *http.Client
	Process *os.Process

	exited chan struct{}
	err    error
}

// Serve runs `binary serve args...`, and returns once it is serving. The
// server's log is copied to log, and its CA is written to dir/ca.pem.
func Serve(binary, dir string, log io.Writer, args ...string) (*Server, error) {
	caFile := filepath.Join(dir, "ca.pem")
	cmd := exec.Command(binary, append([]string{"serve", "--write-ca", caFile}, args...)...)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{Process: cmd.Process, exited: make(chan struct{})}

	address := make(chan string, 1)
	go func() {
		defer close(s.exited)
		for lines := bufio.NewReader(stderr); ; {
			line, err := lines.ReadString('\n')
			fmt.Fprint(log, line)
			if err != nil {
				s.err = cmd.Wait()
				return
			}
			if _, bound, ok := strings.Cut(line, " msg=serving address="); ok {
				address <- strings.TrimSpace(bound)
			}
		}
	}()

	select {
	case <-s.exited:
		return nil, errors.Join(errors.New("stile serve did not start"), s.err)
	case bound := <-address:
		// A listener on every address is reached, and certified, as loopback.
		s.URL = "https://" + everyAddress.ReplaceAllString(bound, "127.0.0.1:")
	}
	if s.CA, err = os.ReadFile(caFile); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.Client = reviews.NewClient(s.CA)
	return s, nil
}

// Wait returns how the process ended, once it has.
func (s *Server) Wait() error {
	<-s.exited
	return s.err
}

// Stop does what Ctrl-C does, and waits.
func (s *Server) Stop() error {
	_ = s.Process.Signal(os.Interrupt) // it may have ended already
	return s.Wait()
}
