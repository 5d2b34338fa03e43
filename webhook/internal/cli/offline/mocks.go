package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Mocks are the answers that a test manifest gives to look-ups.
type Mocks struct {
	APICallResponses     []apiCallMock `json:"apiCallResponses"`
	GlobalContextEntries []globalMock  `json:"globalContextEntries"`
}

type apiCallMock struct {
	URL      string   `json:"url"`
	URLPath  string   `json:"urlPath"`
	Method   string   `json:"method"`
	Response response `json:"response"`
}

// callKey names the calls that a mock answers. Without a method it is any.
type callKey struct{ method, url string }

type response struct {
	StatusCode int `json:"statusCode"`
	Body       any `json:"body"`
}

func (r response) answer(query engine.Query) (engine.Data, error) {
	code := cmp.Or(r.StatusCode, http.StatusOK)
	switch {
	case query.WithStatus:
		// A cluster gives an object's members beside the status, and the kyverno command gives them under "body". A test may read either.
		answer := map[string]any{}
		members, _ := r.Body.(map[string]any)
		maps.Copy(answer, members)
		answer["body"] = r.Body
		data, err := toData(answer)
		return data.WithStatus(code), err
	case code == http.StatusNotFound && query.Type == engine.QueryAPICall:
		return engine.Data{}, fmt.Errorf("HTTP %d: %w", code, engine.ErrNotFound)
	case code/100 != 2:
		return engine.Data{}, fmt.Errorf("HTTP %d", code)
	}
	return toData(r.Body)
}

type globalMock struct {
	Name          string           `json:"name"`
	Data          any              `json:"data"`
	Resources     []map[string]any `json:"resources"`
	ResourceFiles []string         `json:"resourceFiles"`
	FieldPath     string           `json:"fieldPath"`
	Projections   []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"projections"`
}

// Mocks adds the mocks at the top of doc to a cluster. resolve gives the path of
// a file that they name.
func (l *Loader) Mocks(ctx context.Context, cluster *Cluster, doc engine.Document, mocks Mocks, resolve func(string) string) {
	cluster.responses, cluster.Globals = map[callKey]response{}, map[string][]byte{}
	for i, mock := range mocks.APICallResponses {
		key := callKey{strings.ToUpper(strings.TrimSpace(mock.Method)), strings.TrimSpace(cmp.Or(mock.URL, mock.URLPath))}
		field, problem := mock.check(key)
		if _, repeated := cluster.responses[key]; repeated && problem == "" {
			problem = "an earlier entry answers the same call"
		}
		if problem != "" {
			l.Report(doc.Errorf(decode.Item("/apiCallResponses", i)+field, "%s", problem))
		}
		cluster.responses[key] = mock.Response
	}
	for i, mock := range mocks.GlobalContextEntries {
		pointer := decode.Item("/globalContextEntries", i)
		if _, repeated := cluster.Globals[mock.Name]; repeated || mock.Name == "" {
			l.Report(doc.Errorf(pointer+"/name", "each entry needs a name of its own"))
		}
		data := l.project(ctx, doc, pointer, mock, l.globalData(doc, pointer, mock, resolve))
		cluster.Globals[mock.Name], _ = json.Marshal(data) // It was decoded from JSON.
	}
}

func (m apiCallMock) check(key callKey) (field, problem string) {
	address, err := url.Parse(key.url)
	switch code := m.Response.StatusCode; {
	case (m.URL == "") == (m.URLPath == ""):
		return "", "give either url or urlPath"
	case m.URLPath != "" && !strings.HasPrefix(key.url, "/"):
		return "/urlPath", "urlPath must start with /"
	case m.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return "/url", "url must be an http or https URL; a path of the API server goes in urlPath"
	case key.method != "" && key.method != "GET" && key.method != "POST":
		return "/method", "method must be GET or POST"
	case code != 0 && (code < 100 || code > 599):
		return "/response/statusCode", "statusCode must be from 100 to 599"
	case m.Response.Body == nil:
		return "/response", "the response has no body"
	}
	return "", ""
}

func (l *Loader) globalData(doc engine.Document, pointer string, mock globalMock, resolve func(string) string) any {
	switch hasData, hasResources, hasFiles := mock.Data != nil, mock.Resources != nil, mock.ResourceFiles != nil; {
	case hasData && !hasResources && !hasFiles:
		return mock.Data
	case hasData || hasResources == hasFiles:
		l.Report(doc.Errorf(pointer, "give one of data, resources and resourceFiles"))
		return nil
	case hasResources:
		return mock.Resources
	}
	objects := []json.RawMessage{}
	for i, path := range mock.ResourceFiles {
		l.Blaming(doc, decode.Item(pointer+"/resourceFiles", i), func() {
			for _, object := range l.Documents(resolve(path)) {
				objects = append(objects, object.JSON())
			}
		})
	}
	return objects
}

// project narrows data by the mock's fieldPath, and then to its projections.
func (l *Loader) project(ctx context.Context, doc engine.Document, pointer string, mock globalMock, data any) any {
	narrow := func(path, at string) any {
		found, err := Search(ctx, path, data)
		if err != nil {
			l.Report(doc.Errorf(at, "%v", err))
		}
		return found
	}
	if mock.FieldPath != "" {
		data = narrow(mock.FieldPath, pointer+"/fieldPath")
	}
	if len(mock.Projections) == 0 {
		return data
	}
	projected := map[string]any{}
	for i, projection := range mock.Projections {
		at := decode.Item(pointer+"/projections", i)
		if projection.Name == "" {
			l.Report(doc.Errorf(at, "this projection has no name"))
		}
		projected[projection.Name] = narrow(projection.Path, at+"/path")
	}
	return projected
}

// Search evaluates a JMESPath expression on anything that encodes as JSON.
func Search(ctx context.Context, path string, data any) (found any, err error) {
	expression, err := jmespath.Compile(path)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if text, err = expression.Search(ctx, text); err != nil {
		return nil, err
	}
	err = decode.JSON(text, &found)
	return found, err
}
