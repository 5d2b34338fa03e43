// Command stile-playground serves the playground on loopback, and feeds it a
// folder's files and a webhook's decisions.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stile-policy/stile/playground/internal/live"
)

//go:embed all:site
var embedded embed.FS

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	site, err := fs.Sub(embedded, "site")
	if err == nil {
		err = run(ctx, os.Args[1:], site, os.Stdout, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "stile-playground:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string, site fs.FS, stdout, stderr io.Writer) error {
	config := live.Config{Site: site, Stdin: os.Stdin, Log: slog.New(slog.NewTextHandler(stderr, nil))}
	flags := flag.NewFlagSet("stile-playground", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	address := flags.String("listen", "127.0.0.1:8484", "the loopback `HOST:PORT` to listen on; port 0 picks a free one")
	flags.StringVar(&config.Watch, "watch", "", "send the policies and resources in `DIR` to the page as they are saved")
	flags.StringVar(&config.Follow, "follow", "", "send the decisions in the log `FILE` to the page; - is standard input")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintln(stdout, "Usage: stile-playground [--listen HOST:PORT] [--watch DIR] [--follow FILE]")
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return fmt.Errorf("%w; see --help", err)
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: a folder follows --watch, and a log follows --follow", flags.Arg(0))
	}
	listener, err := listenOnLoopback(*address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }() // The server has closed it, if it ran.
	handler, err := live.Start(ctx, config)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	fmt.Fprintf(stdout, "http://%s/\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("expected HOST:PORT: %w", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address, and the server has no login: use 127.0.0.1", host)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}
