package podsecurity

var hostPorts = check{
	id: "hostPorts", control: "Host Ports", reason: "hostPort", level: baseline,
	run: func(c *Checker) {
		for _, s := range c.containers() {
			for i, port := range s.value.Get("ports").Items() {
				if number, _ := port.Get("hostPort").Int(); number != 0 {
					c.forbid(&s, c.itemPointer("/ports", i, "/hostPort"), c.Arena.Int(number), "0")
				}
			}
		}
	},
}
