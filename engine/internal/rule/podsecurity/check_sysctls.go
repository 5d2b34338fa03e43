package podsecurity

var safeSysctls = allowList{
	"kernel.shm_rmid_forced":              0,
	"net.ipv4.ip_local_port_range":        0,
	"net.ipv4.ip_unprivileged_port_start": 0,
	"net.ipv4.ping_group_range":           0,
	"net.ipv4.tcp_syncookies":             0,
	"net.ipv4.ip_local_reserved_ports":    27,
	"net.ipv4.tcp_fin_timeout":            29,
	"net.ipv4.tcp_keepalive_intvl":        29,
	"net.ipv4.tcp_keepalive_probes":       29,
	"net.ipv4.tcp_keepalive_time":         29,
	"net.ipv4.tcp_rmem":                   32,
	"net.ipv4.tcp_wmem":                   32,
	"net.ipv4.tcp_notsent_lowat":          37,
	"net.ipv4.tcp_slow_start_after_idle":  37,
}

var sysctls = check{
	id: "sysctls", control: "Sysctls", reason: "forbidden sysctls", level: baseline,
	run: func(c *Checker) {
		for i, sysctl := range c.pod().context.Get("sysctls").Items() {
			if name := sysctl.Get("name"); !safeSysctls.has(name.Str(), c.version) {
				c.forbid(c.pod(), c.itemPointer("/securityContext/sysctls", i, "/name"), name, "a safe sysctl")
			}
		}
	},
}
