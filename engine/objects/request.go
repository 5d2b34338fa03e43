package objects

import "github.com/stile-policy/stile/engine"

// User is who makes the requests, with the roles that are bound to them.
type User struct {
	engine.UserInfo
	Roles, ClusterRoles []string
}

func (u *User) hasRoles() bool { return len(u.Roles)+len(u.ClusterRoles) > 0 }

// Attributes describe the user's request for an object, which is JSON. Only an update reads old.
func (h *Host) Attributes(operation engine.Operation, object, old []byte) engine.Attributes {
	attributes := engine.Attributes{Operation: operation, Object: object, User: h.user.UserInfo, ShowAnonymous: true}
	// To the engine no name means that nobody asks, and then roles do not count.
	if h.user.Username == "" && len(h.user.Groups) == 0 && h.user.hasRoles() {
		attributes.User.Username = engine.AnonymousUser
	}
	switch operation {
	case engine.Update:
		attributes.OldObject = old
	case engine.Delete:
		attributes.Object, attributes.OldObject = nil, object
	}
	return attributes
}
