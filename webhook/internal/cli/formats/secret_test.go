package formats

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACopyOfASecretInAnyAnnotationIsHidden(t *testing.T) {
	secret := `{"kind":"Secret","metadata":{"name":"a","annotations":{"kapp.k14s.io/original":"{\"data\":{\"k\":\"hunter2\"}}"}},"data":{"k":"hunter2"}}`
	assert.JSONEq(t, `{"kind":"Secret","metadata":{"name":"a","annotations":{"kapp.k14s.io/original":"(hidden)"}},"data":{"k":"(hidden)"}}`,
		string(HideSecret([]byte(secret), nil)))
}
