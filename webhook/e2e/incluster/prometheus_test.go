//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// prometheus is a real one, which scrapes replicas each second.
type prometheus struct {
	c       cluster
	address string
}

// startPrometheus labels each replica as the chart's ServiceMonitor would, with the job that is its key.
func (c cluster) startPrometheus(jobs map[string]*replica) prometheus {
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for job, r := range jobs {
		config += fmt.Sprintf("- {job_name: %s, static_configs: [{targets: [%q], labels: {namespace: stile-system, pod: %s}}]}\n", job, r.metrics, job)
	}
	dir := c.t.TempDir()
	require.NoError(c.t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	// Not every version logs the port that it was given for port 0.
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	require.NoError(c.t, spare.Close())

	var log strings.Builder
	command := exec.Command("prometheus", "--config.file=prometheus.yml", "--web.listen-address="+spare.Addr().String())
	command.Dir, command.Stderr = dir, &log
	require.NoError(c.t, command.Start())
	c.t.Cleanup(func() {
		_ = command.Process.Kill() // It may have ended already.
		_ = command.Wait()
		if c.t.Failed() {
			c.t.Log(log.String())
		}
	})
	return prometheus{c, spare.Addr().String()}
}

// lacks says why a query has no data, or "" if it gives a finite number.
func (p prometheus) lacks(query string) string {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return response.Status
	}
	for _, series := range answer.Data.Result {
		value, err := strconv.ParseFloat(fmt.Sprint(series.Value[1]), 64)
		if err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			return ""
		}
	}
	return "no data " + answer.Error
}
