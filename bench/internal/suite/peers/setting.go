package peers

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"regexp"
	"strings"

	"github.com/stile-policy/stile/bench/internal/figures/page"
)

var versionLine = regexp.MustCompile(`(?m)^Version: (\S+)`)

// describeSetting records the hardware, the peers' versions and the workload.
func (c *Comparison) describeSetting(ctx context.Context, r *Results) error {
	r.hardware = page.Hardware()
	r.workload = fmt.Sprintf("the %d files of `%s`, on %d different reviews of about %s bytes", len(c.allowed.Policies.Files),
		c.allowed.Policies.Origin, len(c.allowed.Reviews), page.Whole(float64(len(c.allowed.Reviews[0].Body))))

	for _, peer := range []struct {
		name, program string
		version       func(context.Context, string) (string, error)
	}{
		{psaName, c.Programs.PSA, linkedVersion},
		{opaName, c.Programs.OPA, printedVersion},
		{"Kyverno CLI", c.Programs.Kyverno, printedVersion},
	} {
		if peer.program == "" {
			r.peers = append(r.peers, peer.name+" was left out")
			continue
		}
		version, err := peer.version(ctx, peer.program)
		if err != nil {
			return fmt.Errorf("%s: %w", peer.program, err)
		}
		r.peers = append(r.peers, peer.name+" "+strings.TrimPrefix(version, "v"))
	}
	return nil
}

func printedVersion(ctx context.Context, program string) (string, error) {
	output, err := offline(ctx, program, "version").Output()
	if err != nil {
		return "", err
	}
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return "", fmt.Errorf("it printed no version: %.200q", output)
	}
	return string(match[1]), nil
}

func linkedVersion(_ context.Context, program string) (string, error) {
	const module = "k8s.io/pod-security-admission"
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", err
	}
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return dependency.Version, nil
		}
	}
	return "", fmt.Errorf("it does not link %s", module)
}
