package target

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	clients      = 4
	tenants      = 3500
	roundTimeout = time.Minute
)

// Effort is how much is measured.
type Effort struct {
	// Turns is the number of short turns that each contender takes in process.
	Turns int
	// Loads is the number of turns at loading a set.
	Loads int
	// Rounds is the number of turns that each server takes.
	Rounds int
	// Reviews is the number of reviews in one turn of a server.
	Reviews int
	// Starts is the number of times that something is measured from cold: the tenants' server, or a new image.
	Starts int
	// MostRules is the size of the largest set, and MostRulesTimed that of the
	// largest whose loading is timed.
	MostRules, MostRulesTimed int
	// Replayed is the number of requests in the logs for stile replay.
	Replayed int
	// MostSelectors is the size of the largest set of selectors.
	MostSelectors int
	// Pods is the number of Pods for stile apply and stile scan.
	Pods int
	// ImagePods is the number of Pods that share an image, for apply --registry.
	ImagePods int
	// StileAlone leaves out the ratios to another program, such as json.Valid. They
	// differ from one processor to the next, so they cannot judge a change.
	StileAlone bool
	// OnePassClears lets one attempt that meets a target clear those that missed it. That suits
	// a verdict on a busy machine, and not a figure to quote.
	OnePassClears bool
}

// Efforts are the efforts, by name.
var Efforts = map[string]Effort{
	"full": {Turns: 61, Loads: 5, Rounds: 15, Reviews: 4096, Starts: 5, MostRules: 70_000, MostRulesTimed: 70_000, Replayed: 1_000_000, MostSelectors: 35_000, Pods: 100_000, ImagePods: 50},
	"gate": {Turns: 31, Loads: 5, Rounds: 9, Reviews: 4096, Starts: 3, MostRules: 70_000, MostRulesTimed: 7_000, Replayed: 50_000, MostSelectors: 35_000, Pods: 500, ImagePods: 5, StileAlone: true, OnePassClears: true},
	// This one shows that the measurements work. Its figures are rough.
	"smoke": {Turns: 7, Loads: 1, Rounds: 3, Reviews: 512, Starts: 1, MostRules: 7_000, MostRulesTimed: 7_000, Replayed: 50_000, MostSelectors: 3_500, Pods: 500, ImagePods: 5},
}

// Suite is what the measurements share.
type Suite struct {
	Effort  Effort
	Sources *workload.Sources
	// Stile, Floor and Wire are the paths of the programs.
	Stile, Floor, Wire string
	// Certificate is served by all.
	Certificate server.Certificate
	// Scratch is a directory for policy files.
	Scratch string
}

// Output returns where the figures go. With write, those of the full effort go into the docs.
// The times behind the ratios stay out, since the comparison with the peers gives those.
func (s *Suite) Output(write bool) Output {
	output := Output{Terminal: os.Stdout, Root: s.Sources.Root}
	if write && s.Effort == Efforts["full"] {
		output.Page = page.Performance
	}
	return output
}

func (s *Suite) writePolicies(name string, policies workload.Policies) (dir string, err error) {
	dir = filepath.Join(s.Scratch, name)
	return dir, policies.Write(dir)
}

// startStile turns the metrics on, as the chart does.
func (s *Suite) startStile(ctx context.Context, policyDir string) (*server.Server, error) {
	return server.Start(ctx, s.Certificate, s.Stile, "serve", "--policies", policyDir, "--metrics-listen", "127.0.0.1:0")
}

// startWith is startStile for policies that are not in a folder yet.
func (s *Suite) startWith(ctx context.Context, folder string, policies workload.Policies) (*server.Server, error) {
	dir, err := s.writePolicies(folder, policies)
	if err != nil {
		return nil, err
	}
	return s.startStile(ctx, dir)
}

func (s *Suite) traffic(to *server.Server, w workload.Workload) loadgen.Target {
	return loadgen.Target{
		URL: w.Phase.At(to.URL), TLS: s.Certificate.Client, PID: to.PID, Reviews: w.Reviews, Want: w.Want, Clients: clients,
	}
}

func (s *Suite) plan() loadgen.Plan {
	return loadgen.Plan{Requests: s.Effort.Reviews, Timeout: roundTimeout}
}

func (s *Suite) describeRounds(w workload.Workload) string {
	return fmt.Sprintf("medians of %d interleaved rounds of %d reviews; %d different reviews of about %d bytes",
		s.Effort.Rounds, s.Effort.Reviews, len(w.Reviews), len(w.Reviews[0].Body))
}
