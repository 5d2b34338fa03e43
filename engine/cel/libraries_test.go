package cel_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// echo answers a look-up with what it was asked.
type echo struct{}

func (echo) Lookup(_ context.Context, q engine.Query) (engine.Data, error) {
	asked := strings.Join(strings.Fields(fmt.Sprintln(q.Method, q.URL, q.Name, string(q.Body), q.Headers["X-Team"], q.CABundle)), " ")
	text, _ := json.Marshal(map[string]string{"asked": strings.TrimSpace(strings.ReplaceAll(asked, " []", ""))})
	data, err := engine.ParseData(text)
	if q.WithStatus {
		data = data.WithStatus(201)
	}
	return data, err
}

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// libraries has a call of each overload in Kyverno 1.19's libraries, with its value. In a call,
// (Get|get) stands for both spellings, and (hash.|) for the name with and without its library's.
var libraries = map[string]string{
	`resource.(Get|get)('v1', 'pods', 'shop', 'web').asked`:                                       `'GET /api/v1/namespaces/shop/pods/web'`,
	`resource.(Get|get)(resource.ToGVR('apps/v1', 'Deployment'), 'shop', 'web').asked`:            `'GET /apis/apps/v1/namespaces/shop/deployments/web'`,
	`resource.(List|list)('v1', 'pods', '').asked`:                                                `'GET /api/v1/pods'`,
	`resource.(List|list)('v1', 'pods', 'shop', {'a': 'b'}).asked`:                                `'GET /api/v1/namespaces/shop/pods?labelSelector=a%3Db'`,
	`resource.(List|list)(resource.ToGVR('v1', 'Pod'), 'shop').asked`:                             `'GET /api/v1/namespaces/shop/pods'`,
	`resource.(List|list)(resource.ToGVR('v1', 'Pod'), '', {'a': 'b'}).asked`:                     `'GET /api/v1/pods?labelSelector=a%3Db'`,
	`resource.(Post|post)('v1', 'pods', 'shop', {'a': 1}).asked`:                                  `'POST /api/v1/namespaces/shop/pods {"a":1}'`,
	`resource.(Post|post)('authorization.k8s.io/v1', 'subjectaccessreviews', {}).asked`:           `'POST /apis/authorization.k8s.io/v1/subjectaccessreviews {}'`,
	`resource.List(resource.(ToGVR|toGVR)('networking.k8s.io/v1', 'NetworkPolicy'), '').asked`:    `'GET /apis/networking.k8s.io/v1/networkpolicies'`,
	`globalContext.(Get|get)('teams').asked`:                                                      `'teams'`,
	`globalContext.(Get|get)('teams', 'names').asked`:                                             `'teams.names'`,
	`http.(Get|get)('https://a.example/').statusCode / 100`:                                       `2`,
	`http.(Get|get)('https://a.example/', {'X-Team': 'a'}).asked`:                                 `'GET https://a.example/ [a]'`,
	`http.(Post|post)('https://a.example/', [1]).asked`:                                           `'POST https://a.example/ [1]'`,
	`http.(Post|post)('https://a.example/', {'in': duration('1h')}, {'X-Team': 'a'}).asked`:       `'POST https://a.example/ {"in":"3600s"} [a]'`,
	`http.(Client|client)('CA').Get('https://a.example/').asked`:                                  `'GET https://a.example/ CA'`,
	`[object.kind == 'Pod' ? http : http.Client('CA')][0].Get('https://a.example/').asked`:        `'GET https://a.example/'`,
	`http.Client('CA').(Get|get)('https://a.example/', {'X-Team': 'a'}).asked`:                    `'GET https://a.example/ [a] CA'`,
	`http.Client('CA').(Post|post)('https://a.example/', 1).asked`:                                `'POST https://a.example/ 1 CA'`,
	`http.Client('').(Client|client)('CA').Post('https://a.example/', 1, {'X-Team': 'a'}).asked`:  `'POST https://a.example/ 1 [a] CA'`,
	`(user.|)parseServiceAccount('system:serviceaccount:shop:ci').Name`:                           `'ci'`,
	`(user.|)parseServiceAccount('system:serviceaccount:shop:ci').Namespace`:                      `'shop'`,
	`has((user.|)parseServiceAccount('system:serviceaccount:shop').Namespace)`:                    `false`,
	`['nginx', 'localhost/ab', '-ab.', 'a', 'UPPER/xy', 'r.example/a', 'ab:'].map(i, isImage(i))`: `[true, true, true, false, false, false, false]`,
	`(image|parseImageReference)('docker.io/nginx').registry()`:                                   `'index.docker.io'`,
	`['nginx', 'localhost/ab', 'a/b:1'].map(i, image(i).repository())`:                            `['library/nginx', 'ab', 'a/b']`,
	`['nginx', 'ab:1@` + digest + `'].map(i, image(i).identifier())`:                              `['latest', '` + digest + `']`,
	`['ab:1', 'ab:1@` + digest + `'].map(i, image(i).tag())`:                                      `['1', '']`,
	`['ab:1', 'ab:1@` + digest + `'].map(i, image(i).digest())`:                                   `['', '` + digest + `']`,
	`['ab:1', 'ab:1@` + digest + `'].map(i, image(i).containsDigest())`:                           `[false, true]`,
	`(hash.|)md5('a')`:                  `'0cc175b9c0f1b6a831c399e269772661'`,
	`(hash.|)sha1('a')`:                 `'86f7e437faa5a7fce15d1ddcb9eaeaea377667b8'`,
	`(hash.|)sha256('a')`:               `'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'`,
	`math.round(12345.6789, -2)`:        `12300.0`,
	`(random.|)random().size()`:         `8`,
	`(random.|)random('a{3}')`:          `'aaa'`,
	`(random.|)random('')`:              `''`,
	`json.unmarshal('{"a": 3}').a`:      `3.0`,
	`json.marshal({'b': [1], 'a': ''})`: `'{"a":"","b":[1]}'`,
	`json.marshal(duration('1s'))`:      `'1000000000'`,
	`yaml.parse('a: 3').a`:              `3.0`,
	`(transform.|)listObjToMap([{'k': 'a'}], [{'v': 2.0}], 'k', 'v').a`:                 `2.0`,
	`time.now() > timestamp('2025-01-01T00:00:00Z')`:                                    `true`,
	`string(time.truncate(timestamp('2025-03-03T01:15:00.789+02:00'), duration('1s')))`: `'2025-03-03T01:15:00+02:00'`,
	`time.truncate(timestamp('2025-03-03T01:15:00.789Z'), duration('10ms'))`:            `timestamp('2025-03-03T01:15:00.78Z')`,
	`time.toCron(timestamp('2025-03-03T01:15:00+02:00'))`:                               `'15 1 3 3 1'`,
	`gzip.decompress(gzip.compress('é'))`:                                               `'é'`,
	`base64.encode(gzip.compress('')).startsWith('H4sI')`:                               `true`,
	`x509.decode(object.spec.certificate).Issuer.CommonName`:                            `'a.example'`,
	`x509.decode(object.spec.certificate).SerialNumber`:                                 `4242.0`,
}

// inNamespace has the overloads that only a namespaced policy has.
var inNamespace = map[string]string{
	`resource.(Get|get)('v1', 'pods', 'web').asked`:                       `'GET /api/v1/namespaces/shop/pods/web'`,
	`resource.(Get|get)(resource.ToGVR('v1', 'Pod'), 'web').asked`:        `'GET /api/v1/namespaces/shop/pods/web'`,
	`resource.(List|list)('v1', 'pods').asked`:                            `'GET /api/v1/namespaces/shop/pods'`,
	`resource.(List|list)('v1', 'pods', {'a': 'b'}).asked`:                `'GET /api/v1/namespaces/shop/pods?labelSelector=a%3Db'`,
	`resource.(List|list)(resource.ToGVR('v1', 'Pod')).asked`:             `'GET /api/v1/namespaces/shop/pods'`,
	`resource.(List|list)(resource.ToGVR('v1', 'Pod'), {'a': 'b'}).asked`: `'GET /api/v1/namespaces/shop/pods?labelSelector=a%3Db'`,
	`resource.(Post|post)('v1', 'pods', {}).asked`:                        `'POST /api/v1/namespaces/shop/pods {}'`,
}

// spellings expands the one choice in a call.
func spellings(call string) []string {
	bar := strings.IndexByte(call, '|')
	if bar < 0 {
		return []string{call}
	}
	start, end := strings.LastIndexByte(call[:bar], '('), bar+strings.IndexByte(call[bar:], ')')
	return []string{call[:start] + call[start+1:bar] + call[end+1:], call[:start] + call[bar+1:end] + call[end+1:]}
}

func TestEachOverloadOfKyvernosLibraries(t *testing.T) {
	certificate, err := os.ReadFile("testdata/certificate.pem")
	require.NoError(t, err)
	request := engine.Attributes{Object: toJSON(t, pod("certificate: "+strconv.Quote(string(certificate))))}
	for kind, calls := range map[string]map[string]string{"ValidatingPolicy": libraries, "NamespacedValidatingPolicy": inNamespace} {
		for written, want := range calls {
			for _, call := range spellings(written) {
				check := fmt.Sprintf("cel.bind(got, %s, got == %s && type(got) == type(%[2]s))", call, want)
				assert.Equal(t, "pass: success", said(applyTo(t, policy(kind, onPods+validations(check)), request, engine.Options{Host: echo{}})), call)
			}
		}
	}
}

func TestEachOverloadOfTheGenerator(t *testing.T) {
	const objects = `[{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 's'}}]`
	for kind, written := range map[string]string{
		"GeneratingPolicy":           `generator.(Apply|apply)('shop', ` + objects + `)`,
		"NamespacedGeneratingPolicy": `generator.(Apply|apply)(` + objects + `)`,
	} {
		for _, call := range spellings(written) {
			generated := apply(t, policy(kind, onPods+`generate: [{expression: "`+call+`"}]`), pod(""), nil).Rules()[0].Generated
			require.Len(t, generated, 1, call)
			assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "shop"}}`, string(generated[0]), call)
		}
	}
}

func TestImageMetadataHasBothSpellings(t *testing.T) {
	for _, call := range spellings(`image.(GetMetadata|getMetadata)('nginx') != null`) {
		result := apply(t, validating(call), pod(""), answers{"images": `[{"digest": "sha256:0"}]`})
		assert.Equal(t, "pass: success", said(result), call)
	}
}

func TestAnAnswerThatIsNoObjectIsTheBody(t *testing.T) {
	for answer, want := range map[string]string{
		`{"statusCode": "own", "a": 1}`: `{"statusCode": 404, "a": 1}`,
		`[1]`:                           `{"statusCode": 404, "body": [1]}`,
		`null`:                          `{"statusCode": 404, "body": null}`,
	} {
		data, err := engine.ParseData([]byte(answer))
		require.NoError(t, err)
		assert.JSONEq(t, want, string(data.WithStatus(404).JSON()))
	}
}

func TestADefaultMayHaveAnyType(t *testing.T) {
	const expression = `object.spec.?half.orValue(0) == 0.5 && object.spec.?port.orValue('') != 80 && 'a'.orValue('b') == 'a' && ['a'].first().orValue(1) == 'a'`
	assert.Equal(t, "pass: success", said(apply(t, validating(expression), pod("half: 0.5"), nil)))
}
