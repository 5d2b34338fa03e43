package server

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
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
	server := New(Config{
		Rulebook:     func() Rulebook { return Rulebook{Policies: set} },
		MaxBodyBytes: 4096, MaxInFlightBytes: 4096, Log: slog.New(slog.DiscardHandler),
	})
	server.poison = true
	post := func(path, query string, body []byte) *httptest.ResponseRecorder {
		reply, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		request.URL = &url.URL{Path: path, RawQuery: query}
		server.ServeHTTP(reply, request)
		return reply
	}

	f.Fuzz(func(t *testing.T, choice uint8, query string, body []byte) {
		path := paths[int(choice)%len(paths)]
		require.Equal(t, http.StatusOK, post(path, "", podReview("bank", stranger, 100)).Code)
		reply := post(path, query, body)
		if bytes.Contains(reply.Body.Bytes(), []byte(stranger)) {
			require.Contains(t, string(body), "stranger")
		}

		var request engine.Request
		allowance, badTimeout := timeAllowed(query)
		switch {
		case badTimeout == nil && len(body) > 4096:
			require.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
			return
		case badTimeout != nil || request.ParseReview(body) != nil:
			require.Equal(t, http.StatusBadRequest, reply.Code)
			require.NotEmpty(t, bytes.TrimSpace(reply.Body.Bytes()))
			return
		case allowance < defaultTimeout/2: // The deadline may decide.
			return
		}
		require.Equal(t, http.StatusOK, reply.Code, "%s", reply.Body)

		var sent, answered map[string]json.RawMessage
		var asked, response map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(body, &sent))
		require.NoError(t, json.Unmarshal(sent["request"], &asked))
		require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &answered))
		require.NoError(t, json.Unmarshal(answered["response"], &response))
		require.JSONEq(t, string(asked["uid"]), string(response["uid"]))

		var result engine.Result
		evaluate := set.Validate
		if routes[path].phase == Mutating {
			evaluate = set.Mutate
		}
		evaluate(t.Context(), &request, engine.Options{FailurePolicy: routes[path].failurePolicy}, &result)
		require.Equal(t, string(result.AppendReview(nil)), reply.Body.String())
	})
}
