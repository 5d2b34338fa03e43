package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/suite/peers"
)

type options struct {
	peers.Comparison
	// write is true if the figures go into the docs.
	write bool
}

// named is a flag given as NAME=VALUE, once for each name.
type named map[string]string

func (n named) set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	if name == "" || value == "" || strings.Contains(name, "://") {
		return errors.New("it must be NAME=VALUE")
	}
	if n[name] != "" {
		return fmt.Errorf("%q is given twice", name)
	}
	n[name] = value
	return nil
}

func parseOptions(args []string, stderr io.Writer) (*options, error) {
	o := &options{Comparison: peers.Comparison{Effort: peers.Full, Progress: stderr}}
	urls, pids, cas := named{}, named{}, named{}
	var without []string
	flags := flag.NewFlagSet("peers", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.Programs.Stile, "stile", "stile", "the stile `program`")
	flags.StringVar(&o.Programs.Floor, "floor", "floor", "the floor `program`")
	flags.StringVar(&o.Programs.PSA, "psa", "psa-webhook", "the pod-security-admission `program`")
	flags.StringVar(&o.Programs.OPA, "opa", "opa", "the opa `program`")
	flags.StringVar(&o.Programs.Kyverno, "kyverno", "kyverno", "the kyverno `program`")
	flags.Func("without", "leave out a `peer`: psa, opa or kyverno; may be repeated", func(peer string) error {
		if !slices.Contains([]string{"psa", "opa", "kyverno"}, peer) {
			return errors.New("it must be psa, opa or kyverno")
		}
		without = append(without, peer)
		return nil
	})
	flags.Func("webhook", "`NAME=URL` of a running webhook that enforces the Pod Security Standards; may be repeated", urls.set)
	flags.Func("webhook-pid", "`NAME=PID` of its process on this machine, to report its CPU and memory", pids.set)
	flags.Func("webhook-ca", "`NAME=FILE` with the PEM certificate to trust for it", cas.set)
	flags.BoolVar(&o.AllowRemote, "allow-remote", false, "let a webhook be off loopback; it is sent all the load that it can take")
	flags.Float64Var(&o.Rate, "rate", 0, "the fixed rate, in reviews a second; 0 is half the slowest server's top rate")
	flags.BoolVar(&o.write, "write", false, "rewrite the tables and charts of "+page.Performance+", unless the run is a smoke run or lacks a peer")
	smoke := flags.Bool("smoke", false, "measure only enough to see that it works")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("%q is not a flag; --help lists them", flags.Arg(0))
	}
	if o.Rate != 0 && !(o.Rate >= 1) || math.IsInf(o.Rate, 0) {
		return nil, fmt.Errorf("--rate must be 0, or a number from 1 up, not %g", o.Rate)
	}
	if *smoke {
		o.Effort = peers.Smoke
	}
	o.write = o.write && !*smoke && len(without) == 0
	var err error
	if o.Webhooks, err = webhooks(urls, pids, cas); err != nil {
		return nil, err
	}
	return o, findPrograms(&o.Programs, without)
}

func webhooks(urls, pids, cas named) (all []peers.Webhook, err error) {
	for option, values := range map[string]named{"--webhook-pid": pids, "--webhook-ca": cas} {
		for name := range values {
			if urls[name] == "" {
				return nil, fmt.Errorf("%s names %q, which no --webhook does", option, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if peers.BuiltIn(name) {
			return nil, fmt.Errorf("--webhook: the name %q is taken", name)
		}
		webhook := peers.Webhook{Name: name, URL: urls[name]}
		if pid := pids[name]; pid != "" {
			if webhook.PID, err = strconv.Atoi(pid); err != nil || webhook.PID < 1 {
				return nil, fmt.Errorf("--webhook-pid: %q is not a process id", pid)
			}
		}
		if file := cas[name]; file != "" {
			if webhook.TLS, err = server.Trust(file); err != nil {
				return nil, fmt.Errorf("--webhook-ca: %w", err)
			}
		}
		all = append(all, webhook)
	}
	return all, nil
}

// findPrograms resolves each program, and clears those that are left out.
func findPrograms(programs *peers.Programs, without []string) error {
	const build = "Build it with 'make -C bench programs'"
	const install = "Install it with 'micromamba install -c conda-forge %s' or leave it out with --without %s"
	var missing []error
	for _, p := range []struct {
		flag   string
		path   *string
		remedy string
	}{
		{"stile", &programs.Stile, build},
		{"floor", &programs.Floor, build},
		{"psa", &programs.PSA, build + " or leave it out with --without psa"},
		{"opa", &programs.OPA, fmt.Sprintf(install, "opa", "opa")},
		{"kyverno", &programs.Kyverno, fmt.Sprintf(install, "kyverno-cli", "kyverno")},
	} {
		var err error
		if slices.Contains(without, p.flag) {
			*p.path = ""
		} else if *p.path, err = exec.LookPath(*p.path); err != nil {
			missing = append(missing, fmt.Errorf("%w. %s; --%s gives its path", err, p.remedy, p.flag))
		}
	}
	return errors.Join(missing...)
}
