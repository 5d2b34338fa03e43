package mark

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	first      = "0123456789abcdef0123456789abcdef"
	versionOne = `{"manager": "stile-request", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
		"fieldsV1": {"f:metadata": {"f:annotations": {"f:stile-policy.io/request.v1.` + first + `": {}}}}}`
	applied, updated = `{"manager": "a", "operation": "Apply"}`, `{"manager": "u", "operation": "Update"}`
)

func object(value, version, entries string) json.RawMessage {
	return fmt.Appendf(nil, `{"apiVersion":"v1","data":%q,"metadata":{"resourceVersion":%q,"managedFields":[%s]}}`, value, version, entries)
}

func update(user string, old, next json.RawMessage) *Update {
	u := new(Update)
	_, _ = u.Object.UnmarshalJSON(next), u.OldObject.UnmarshalJSON(old)
	u.UserInfo.Username = user
	return u
}

func TestAMarkDependsOnTheKeyTheUserAndTheContentAlone(t *testing.T) {
	a, b := object("a", "1", updated), object("b", "1", updated)
	want := update("ann", a, b).Mark("key")
	assert.Equal(t, want, update("ann", object("a", "2", versionOne), object("b", "2", applied)).Mark("key"))
	for _, other := range []string{update("ann", a, b).Mark("other"), update("bob", a, b).Mark("key"), update("ann", b, a).Mark("key")} {
		assert.Len(t, other, len(first))
		assert.NotEqual(t, want, other)
	}
	assert.Empty(t, update("ann", a, object("a", "2", applied)).Mark("key"))
}

func TestOnlyStilesOwnEntryIsAMark(t *testing.T) {
	var entries []Entry
	require.NoError(t, json.Unmarshal([]byte("["+updated+","+versionOne+"]"), &entries))
	assert.Equal(t, first, In(entries))
	entries[1].Manager = "kubectl" // as for an annotation of that name
	assert.Empty(t, In(entries))
}

func TestAPatchLeavesOneMark(t *testing.T) {
	const second = "ffffffffffffffffffffffffffffffff"
	for name, c := range map[string]struct{ stored, sent, mark, want string }{
		"a first mark":            {updated, applied + "," + updated, second, "add 1,"},
		"only appliers":           {applied, applied, second, "add -,"},
		"a later mark":            {versionOne, applied + "," + updated + "," + versionOne, second, "remove 2,add 1,"},
		"the same mark":           {versionOne, versionOne, first, ""},
		"no tracking":             {"", "", second, ""},
		"no need of one":          {versionOne, updated + "," + versionOne, "", ""},
		"one that a client makes": {updated, updated + "," + versionOne, "", "remove 1,"},
	} {
		var patch []operation
		if text := update("ann", object("a", "1", c.stored), object("b", "1", c.sent)).Patch(c.mark); text != nil {
			require.NoError(t, json.Unmarshal(text, &patch), name)
		}
		got := ""
		for _, o := range patch {
			got += o.Op + " " + o.Path[len("/metadata/managedFields/"):] + ","
			if o.Value != nil {
				assert.Equal(t, c.mark, In([]Entry{*o.Value}), name)
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAWriteThatOnlyAMarkHasMadeIsNotFollowedByAnother(t *testing.T) {
	a, b := object("a", "1", updated), object("b", "1", updated)
	entry := strings.Replace(versionOne, first, update("ann", a, b).Mark("key"), 1)
	assert.Empty(t, update("bob", object("a", "2", entry), object("c", "2", entry)).Mark("key"))
	assert.NotEmpty(t, update("bob", object("b", "2", entry), object("c", "2", entry)).Mark("key"))
}
