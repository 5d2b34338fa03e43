package work

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestOnlyTheLatestWritesAreRemembered(t *testing.T) {
	w := NewWriter(nil, nil)
	for i := range rememberedWrites + 1 {
		w.remember(version{"uid", fmt.Sprint(i)})
	}
	assert.False(t, w.Wrote(kube.Secrets, &kube.Meta{UID: "uid", ResourceVersion: "0"}))
	assert.True(t, w.Wrote(kube.Secrets, &kube.Meta{UID: "uid", ResourceVersion: "1"}))
}
