package sandbox

import (
	"net/http"
	"slices"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/fetcher/foura/sandbox/web"
)

type meta struct {
	Rung     string `json:"rung"`
	Solved   bool   `json:"solved"`
	Attempts int    `json:"attempts"`
	Credits  int    `json:"credits"`
}

// step is one of auto's sub-calls.
type step struct {
	rung    string
	service gateway.Service
	session session
	newExit bool
}

func (c *call) auto() (*answer, error) {
	req := c.req
	every := int64(c.options.AutoDoubleEvery)
	double := every > 0 && c.autoCalls.Add(1)%every == 0
	timeLeft, attempts := req.timeout, 0
	var got loaded
	for _, step := range c.ladder() {
		var err error
		if got, err = c.subCall(step, double, timeLeft); err != nil {
			return nil, err
		}
		attempts++
		if double {
			attempts, double = attempts+1, false
		}
		if !req.rules.worthRetrying(&got) && got.Defense != web.Unsolved {
			return c.autoAnswer(&got, &meta{Rung: step.rung, Solved: got.solved, Attempts: attempts, Credits: c.credits}), nil
		}
		if timeLeft -= got.took; timeLeft <= 0 {
			break
		}
	}
	status := http.StatusBadGateway
	if got.Status == http.StatusOK {
		status = http.StatusOK
	}
	return &answer{
		Status: &status, Error: "No step produced an accepted response", Attempts: attempts,
		Meta: &meta{Rung: "fail", Attempts: attempts, Credits: c.credits},
	}, nil
}

// ladder lists the steps to try, cheapest first.
func (c *call) ladder() []step {
	req := c.req
	var steps []step
	if known, ok := c.worked.Get(req.url.Hostname()); ok {
		_, stale := c.exits.resolve(known.Proxy)
		if stale == nil && !slices.Contains(req.ignoreProxies, known.Proxy) && (known.Proxy != "" || !req.forceProxy) {
			steps = append(steps, step{rung: "cache", service: gateway.Single, session: known})
		}
	}
	if !req.forceProxy {
		steps = append(steps, step{rung: "probe", service: gateway.Single})
	}
	steps = append(steps, step{rung: "proxy", service: gateway.Proxy})
	if req.method != http.MethodGet { // a browser only navigates
		return steps
	}
	if !req.forceProxy {
		steps = append(steps, step{rung: "browser", service: gateway.Browser})
	}
	return append(steps, step{rung: "browser", service: gateway.Browser, newExit: true})
}

// subCall runs one step in a slot of its service. With double, a proxy
// sub-call runs beside it, loses the race and is not billed.
func (c *call) subCall(step step, double bool, timeout time.Duration) (got loaded, err error) {
	c.release(0)
	if err = c.take(step.service); err == nil && double {
		err = c.take(gateway.Proxy)
	}
	if err != nil {
		return got, err
	}
	if step.newExit {
		step.session.Proxy = c.exits.handOut(c.req.ignoreProxies, false).id
	}
	switch step.service {
	case gateway.Proxy:
		got, _ = c.rotate()
	case gateway.Browser:
		navigation := *c.req
		navigation.redirects = maxRedirects
		got = c.load(&navigation, visitor{session: step.session, browser: true})
	default:
		got = c.load(c.req, visitor{session: step.session})
	}
	if err := c.work(step.service, &got, timeout); err != nil {
		return got, err
	}
	// Browser knows no validate, so its 200 is billed even if auto then rejects it.
	c.settle(step.service, &got, c.req.rules.success(&got) || step.service == gateway.Browser && got.Status == http.StatusOK)
	if double {
		c.settle(gateway.Proxy, &loaded{}, false)
	}
	return got, nil
}

func (c *call) autoAnswer(got *loaded, meta *meta) *answer {
	if c.req.rules.success(got) {
		c.worked.Add(c.req.url.Hostname(), got.session)
	}
	a := &answer{
		Status: &got.Status, Headers: hopList(got.hops), Meta: meta,
		pageField: "data", page: got.Body, encoding: parsedIfJSON(got),
	}
	if c.req.returnSession {
		a.Session = &got.session
	}
	return a
}
