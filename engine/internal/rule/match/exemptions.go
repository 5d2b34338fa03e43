package match

// Exemptions are the requests that no policy is to see.
type Exemptions struct {
	// Objects are exempt whoever asks. So are the requests of Users, apart from those of ExceptUsers.
	Objects, Users, ExceptUsers *Block
}

// Cover reports whether a request is exempt. A look-up that fails exempts nobody.
func (x *Exemptions) Cover(s *Subject) bool {
	if isListed, _ := x.Objects.Excludes(s); isListed {
		return true
	}
	if isListed, _ := x.Users.Excludes(s); !isListed {
		return false
	}
	isExcepted, err := x.ExceptUsers.Excludes(s)
	return !isExcepted && err == nil
}
