package live

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// decisionsIn writes a log in pieces of a size, as a pipe or a growing file would give it.
func decisionsIn(t *testing.T, log []byte, size int) (found []string) {
	lines := lineSplitter{found: func(line string) { found = append(found, line) }, log: slog.New(slog.DiscardHandler)}
	for piece := range slices.Chunk(log, size) {
		n, err := lines.Write(piece)
		require.NoError(t, err)
		require.Len(t, piece, n)
	}
	lines.endLine()
	return found
}

// referenceDecisions reads keys as the page's JSON.parse will: in their exact case, and the last of two.
func referenceDecisions(log string) (found []string) {
	for line := range strings.SplitSeq(log, "\n") {
		_, rest, _ := strings.Cut(line, "{")
		line = strings.TrimSpace("{" + rest)
		var members map[string]any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if !json.Valid([]byte(line)) || decoder.Decode(&members) != nil {
			continue
		}
		phase, _ := members["phase"].(string)
		outcome, _ := members["outcome"].(string)
		if members["version"] == json.Number("1") && phase != "" && outcome != "" {
			found = append(found, line)
		}
	}
	return found
}

func FuzzDecisionLines(f *testing.F) {
	for i, seed := range []string{
		decision("a") + "\n" + decision("b"),
		"\uFEFF" + decision("é") + "\r\n[pod/a/b] 2026-01-01T00:00:00Z " + decision(`\"}`) + "\n",
		"level=INFO msg={x}\n" + `{"time":"now","msg":"serving"}` + "\n\n" + decision("cut")[:30] + "\n" + decision("c"),
		strings.Replace(decision("newer"), "1", "2", 1),
		`{"version":1,"phase":"mutate","outcome":"allowed","rules":[{"policy":"p"}],"review":{"request":{"version":2}}}`,
	} {
		f.Add([]byte(seed), uint8(7*i))
	}
	f.Fuzz(func(t *testing.T, log []byte, size uint8) {
		found := decisionsIn(t, log, int(size)+1)
		require.Equal(t, referenceDecisions(string(log)), found)

		// Whatever came before it, and whatever it holds, a decision that is written is read.
		written, err := json.Marshal(map[string]any{"version": 1, "phase": "validate", "outcome": "denied", "name": string(log)})
		require.NoError(t, err)
		if len(written) < maxLineBytes/2 {
			log = bytes.Join([][]byte{log, written}, []byte("\n[pod/a/b] "))
			require.Equal(t, append(found, string(written)), decisionsIn(t, log, int(size)+1))
		}
	})
}
