package offline

import "github.com/stile-policy/stile/engine"

// User is a user-info file: who makes the requests.
type User struct {
	Header
	Roles        []string `json:"roles"`
	ClusterRoles []string `json:"clusterRoles"`
	UserInfo     struct {
		Username string              `json:"username"`
		UID      string              `json:"uid"`
		Groups   []string            `json:"groups"`
		Extra    map[string][]string `json:"extra"`
	} `json:"userInfo"`
}

// User reads a user-info file.
func (l *Loader) User(path string) User {
	var user User
	l.decodeOne(path, &user)
	return user
}

// identity gives a name to a user who has only roles. To the engine no name
// means that nobody asks, and then roles do not count.
func (u *User) identity() engine.UserInfo {
	info := engine.UserInfo(u.UserInfo)
	if info.Username == "" && len(info.Groups) == 0 && len(u.Roles)+len(u.ClusterRoles) > 0 {
		info.Username = "system:anonymous"
	}
	return info
}
