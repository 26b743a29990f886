package dispatch

// underWay counts the calls from their start until their pages have been read. It lets
// a job that keeps killing the daemon run with nothing beside it.
type underWay struct {
	calls int
	alone bool
}

// admits is whether c may start. Nothing does while a call that runs alone is under
// way, or is next in some pool and waits for the others to end.
func (u *underWay) admits(c *Call, all pools) bool {
	if c.RunsAlone() {
		return u.calls == 0
	}
	for _, p := range all {
		if next := p.next(); next != nil && next.RunsAlone() && u.calls > 0 {
			return false
		}
	}
	return !u.alone
}

func (u *underWay) begin(c *Call) {
	u.calls++
	u.alone = c.RunsAlone()
}

func (u *underWay) end() {
	u.calls--
	u.alone = false
}
