package podsecurity

import "strings"

var appArmor = check{
	id: "appArmorProfile", control: "AppArmor", level: baseline,
	reason: "forbidden AppArmor profile", pluralReason: "forbidden AppArmor profiles",
	run: func(c *Checker) {
		c.forbidUnconfined("appArmorProfile", "/securityContext/appArmorProfile/type")
		for _, annotation := range c.annotations.Members() {
			if !strings.HasPrefix(annotation.Key, "container.apparmor.security.beta.kubernetes.io/") {
				continue
			}
			if name := annotation.Value.Str(); name != "" && name != "runtime/default" && !strings.HasPrefix(name, "localhost/") {
				c.forbidAnnotation(annotation.Key, annotation.Value, "runtime/default or localhost/*")
			}
		}
	},
}

const confinedTypes = "RuntimeDefault or Localhost"

// forbidUnconfined checks the AppArmor or seccomp profiles that are set.
func (c *Checker) forbidUnconfined(key, pointer string) {
	for _, s := range c.scopes {
		if profile := s.context.Get(key); !profile.IsNil() {
			if found := profile.Get("type"); found.Str() != "RuntimeDefault" && found.Str() != "Localhost" {
				c.forbid(&s, pointer, found, confinedTypes)
			}
		}
	}
}
