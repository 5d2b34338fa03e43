package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"

	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const clusterRolesPath = "/apis/rbac.authorization.k8s.io/v1/clusterroles"

// AggregateRoles fills in the aggregated ClusterRoles. The controller manager
// would, but its writes for each namespace would swamp what is measured.
func (c *Client) AggregateRoles(ctx context.Context) error {
	var roles rbac.ClusterRoleList
	if err := c.Do(ctx, http.MethodGet, clusterRolesPath, nil, &roles); err != nil {
		return err
	}
	// One aggregated role may select another.
	for grew := true; grew; {
		grew = false
		for i := range roles.Items {
			role := &roles.Items[i]
			before := len(role.Rules)
			if err := aggregate(role, roles.Items); err != nil {
				return err
			}
			if len(role.Rules) == before {
				continue
			}
			grew = true
			patch, err := json.Marshal(map[string][]rbac.PolicyRule{"rules": role.Rules})
			if err != nil {
				return err
			}
			if err := c.Do(ctx, http.MethodPatch, clusterRolesPath+"/"+role.Name, patch, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// aggregate gives a role the rules that it lacks, of the roles that it selects.
func aggregate(role *rbac.ClusterRole, all []rbac.ClusterRole) error {
	if role.AggregationRule == nil {
		return nil
	}
	for _, written := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := meta.LabelSelectorAsSelector(&written)
		if err != nil {
			return err
		}
		for _, part := range all {
			if !selector.Matches(labels.Set(part.Labels)) {
				continue
			}
			for _, rule := range part.Rules {
				if !slices.ContainsFunc(role.Rules, func(r rbac.PolicyRule) bool { return reflect.DeepEqual(r, rule) }) {
					role.Rules = append(role.Rules, rule)
				}
			}
		}
	}
	return nil
}
