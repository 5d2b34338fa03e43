package fair

// Shares divides an amount, such as places or bytes. A tenant may hold as much as it leaves
// free: one can take half, the next a quarter, and so on. It is not safe for concurrent use.
type Shares struct {
	// Limit is the amount for all tenants together.
	Limit int

	total int
	held  map[string]int
}

// Fits reports whether a tenant may take so much more.
func (s *Shares) Fits(tenant string, amount int) bool {
	return s.held[tenant]+amount <= s.Limit-s.total-amount
}

// Add counts an amount as the tenant's, whether or not it fits. A negative one gives it back.
func (s *Shares) Add(tenant string, amount int) {
	if s.held == nil {
		s.held = map[string]int{}
	}
	s.total += amount
	s.held[tenant] += amount
	if s.held[tenant] == 0 {
		delete(s.held, tenant)
	}
}
