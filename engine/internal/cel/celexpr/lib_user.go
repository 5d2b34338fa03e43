package celexpr

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

func userFunctions() map[string]function {
	return alsoAfter("user", map[string]function{"parseServiceAccount": {signatures: "s", result: cel.DynType, call: parseServiceAccount}})
}

// serviceAccount is a struct, not a map: a field that is empty can be read, but has() is false for it.
type serviceAccount struct {
	opaque    `json:"-"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

var serviceAccountType = types.NewObjectType("user.ServiceAccount")

func parseServiceAccount(_ *Frame, args []ref.Val) (ref.Val, error) {
	account := serviceAccount{opaque: opaque{serviceAccountType}}
	rest, hasPrefix := strings.CutPrefix(textOf(args[0]), "system:serviceaccount:")
	namespace, name, hasName := strings.Cut(rest, ":")
	if hasPrefix && hasName {
		account.Namespace, account.Name = namespace, name
	}
	return account, nil
}

func (a serviceAccount) Value() any                  { return a }
func (a serviceAccount) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(a)) }

func (a serviceAccount) Get(field ref.Val) ref.Val {
	switch textOf(field) {
	case "Name":
		return types.String(a.Name)
	case "Namespace":
		return types.String(a.Namespace)
	}
	return types.NewErr("no such field: %v; a service account has Name and Namespace", field)
}

func (a serviceAccount) IsSet(field ref.Val) ref.Val {
	read := a.Get(field)
	if types.IsError(read) {
		return read
	}
	return types.Bool(textOf(read) != "")
}

// fields are those that are set, for writing the account as JSON.
func (a serviceAccount) fields() ref.Val {
	fields := map[ref.Val]ref.Val{}
	for _, name := range []types.String{"Name", "Namespace"} {
		if a.IsSet(name) == types.True {
			fields[name] = a.Get(name)
		}
	}
	return types.NewRefValMap(adapter, fields)
}
