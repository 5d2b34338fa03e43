// Package fair shares turns and amounts among tenants, so that one cannot keep another out.
// A tenant is a namespace, or "" for all that is in none.
package fair

import "context"

type tenantKey struct{}

// WithTenant says whose turn it is in which the work under ctx is done.
func WithTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// TenantOf returns what [WithTenant] was given, or "".
func TenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}
