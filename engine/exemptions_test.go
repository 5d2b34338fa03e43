package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestExemptionsKeepARequestFromEveryPolicy(t *testing.T) {
	ann := engine.Users{Names: []string{"an*"}}
	for name, c := range map[string]struct {
		objects       []engine.ResourceFilter
		users, except engine.Users
		host          engine.Host
		want          bool
	}{
		"none":                   {},
		"object":                 {objects: []engine.ResourceFilter{{"*/*", "sh*", "web"}}, except: ann, want: true},
		"other object":           {objects: []engine.ResourceFilter{{"Pod", "*", "db"}, {"Node", "*", "*"}}},
		"user":                   {users: ann, want: true},
		"excepted group":         {users: ann, except: engine.Users{Groups: []string{"devs"}}},
		"role":                   {users: engine.Users{Roles: []string{"shop:editor"}}, host: shopHost(), want: true},
		"other role":             {users: engine.Users{ClusterRoles: []string{"admin"}}, host: shopHost()},
		"unknown roles":          {users: engine.Users{ClusterRoles: []string{"view"}}},
		"unknown excepted roles": {users: ann, except: engine.Users{ClusterRoles: []string{"admin"}}},
	} {
		exemptions, err := engine.NewExemptions(c.objects, c.users, c.except)
		require.NoError(t, err, name)
		result := call{object: pod("")}.decide(t, podRule(denyAll), engine.Options{Exemptions: exemptions, Host: c.host})
		assert.Equal(t, c.want, result.Exempt(), name)
		assert.Equal(t, c.want, result.Allowed(), name)
		assert.Equal(t, c.want, len(result.Rules()) == 0, name)
		assert.Equal(t, name == "object", exemptions.CoverObject(parse(t, call{object: pod("")}.body(t))), name)
	}
}

func TestARequestWithoutAUserIsNotAnExemptUsers(t *testing.T) {
	exemptions, err := engine.NewExemptions(nil, engine.Users{Groups: []string{"system:nodes"}}, engine.Users{})
	require.NoError(t, err)
	assert.False(t, call{object: pod(""), user: "{}"}.decide(t, podRule(denyAll), engine.Options{Exemptions: exemptions}).Allowed())
}

func TestAFilterMustNameAKind(t *testing.T) {
	_, err := engine.NewExemptions([]engine.ResourceFilter{{"a/b/c/d/e", "*", "*"}}, engine.Users{}, engine.Users{})
	assert.ErrorContains(t, err, "is not a kind")
}

func TestAnAllowingReplyNeedsNoEvaluation(t *testing.T) {
	c := call{object: pod("")}
	assert.Equal(t, string(c.decide(t, "", engine.Options{}).AppendReview(nil)), string(parse(t, c.body(t)).AppendAllowed(nil)))
}
