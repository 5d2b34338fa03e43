package offline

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
