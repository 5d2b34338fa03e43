package server

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// FuzzReview sends any body to a server whose pooled memory has just held
// another tenant's review. The oracles are encoding/json and a new evaluator.
func FuzzReview(f *testing.F) {
	const stranger = "bad-stranger"
	for i, review := range [][]byte{podReview("shop", "web", 0), podReview("shop", "bad-web", 9), podReview("selected", "web", 0), []byte(`{"request":{}}`), nil} {
		f.Add(uint8(i), "timeout=30s", review)
		f.Add(uint8(i+3), "", bytes.Replace(bytes.Replace(review, []byte("CREATE"), []byte("DELETE"), 1), []byte(`"object"`), []byte(`"oldObject"`), 1))
	}
	set, paths := testPolicies(f), slices.Sorted(maps.Keys(routes))
	server := start(f, func(c *Config) { c.MaxBodyBytes, c.MaxInFlightBytes = 4096, 4096 })

	f.Fuzz(func(t *testing.T, choice uint8, query string, body []byte) {
		// What a request line cannot carry is left to the fuzzer of http1.
		if len(query) > 1000 || strings.ContainsFunc(query, func(r rune) bool { return r <= ' ' || r == 0x7F || r == '#' }) {
			return
		}
		server := server
		server.t = t
		post := func(path, query string, body []byte) answer {
			return server.do(http.MethodPost, path+"?"+query, bytes.NewReader(body))
		}
		path := paths[int(choice)%len(paths)]
		require.Equal(t, http.StatusOK, post(path, "", podReview("bank", stranger, 100)).status)
		reply := post(path, query, body)
		if strings.Contains(reply.body, stranger) {
			require.Contains(t, string(body), "stranger")
		}

		var request engine.Request
		allowance, badTimeout := timeAllowed(query)
		switch {
		case badTimeout == nil && len(body) > 4096:
			require.Equal(t, http.StatusRequestEntityTooLarge, reply.status)
			return
		case badTimeout != nil || request.ParseReview(body) != nil:
			require.Equal(t, http.StatusBadRequest, reply.status)
			require.NotEmpty(t, strings.TrimSpace(reply.body))
			return
		case allowance < defaultTimeout/2: // The deadline may decide.
			return
		}
		require.Equal(t, http.StatusOK, reply.status, "%s", reply.body)

		var sent, answered map[string]json.RawMessage
		var asked, response map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(body, &sent))
		require.NoError(t, json.Unmarshal(sent["request"], &asked))
		require.NoError(t, json.Unmarshal([]byte(reply.body), &answered))
		require.NoError(t, json.Unmarshal(answered["response"], &response))
		require.JSONEq(t, string(asked["uid"]), string(response["uid"]))

		var result engine.Result
		evaluate := set.Validate
		if routes[path].phase == Mutating {
			evaluate = set.Mutate
		}
		evaluate(t.Context(), &request, engine.Options{FailurePolicy: routes[path].failurePolicy}, &result)
		require.Equal(t, string(result.AppendReview(nil)), reply.body)
	})
}
