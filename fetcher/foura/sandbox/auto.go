package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"crawld/fetcher/foura/sandbox/gateway"
)

type meta struct {
	Rung     string `json:"rung"`
	Solved   bool   `json:"solved"`
	Attempts int    `json:"attempts"`
	Credits  int    `json:"credits"`

	ExitClass string `json:"exitClass,omitempty"`
}

// step is one of auto's sub-calls.
type step struct {
	rung    string
	service gateway.Service
	session session
	// exitClass is that of the new exit that the step leaves through; empty is no new exit.
	exitClass string
}

func (c *call) auto() (*answer, error) {
	if c.suffers(AutoDown) {
		return c.giveUp(http.StatusServiceUnavailable, "The service could not run this request", 0), nil
	}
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
		if !req.rules.worthRetrying(&got) && !req.rules.challenged(&got) {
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
	return c.giveUp(status, "No step produced an accepted response", attempts), nil
}

func (c *call) giveUp(status int, why string, attempts int) *answer {
	return &answer{Status: &status, Error: why, Attempts: attempts, Meta: &meta{Rung: "fail", Attempts: attempts, Credits: c.credits}}
}

// ladder lists the steps to try, cheapest first.
func (c *call) ladder() []step {
	req := c.req
	var steps []step
	if known, ok := c.worked.Get(req.url.Hostname()); ok {
		exit, stale := c.exits.resolve(known.Proxy)
		forbidden := slices.Contains(req.ignoreProxies, known.Proxy) || exit.premium && req.exitClass == standard
		if stale == nil && !forbidden && (known.Proxy != "" || !req.forceProxy) {
			steps = append(steps, step{rung: "cache", service: gateway.Single, session: known})
		}
	}
	if !req.forceProxy {
		steps = append(steps, step{rung: "probe", service: gateway.Single})
	}
	navigates := req.method == http.MethodGet // a browser can do nothing else
	for round := range cmp.Or(c.options.AutoRounds, 2) {
		class := cmp.Or(req.exitClass, standard)
		if round > 0 && req.exitClass == "" && !c.options.NoPremium {
			class = premium
		}
		steps = append(steps, step{rung: "proxy", service: gateway.Proxy, exitClass: class})
		if navigates && round == 0 && !req.forceProxy {
			steps = append(steps, step{rung: "browser", service: gateway.Browser})
		}
		if navigates {
			steps = append(steps, step{rung: "browser", service: gateway.Browser, exitClass: class})
		}
	}
	return steps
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
	switch step.service {
	case gateway.Proxy:
		got, _ = c.rotate(step.exitClass)
	case gateway.Browser:
		if step.exitClass != "" {
			step.session.Proxy = c.exits.handOut(c.req.ignoreProxies, step.exitClass == premium).id
		}
		navigation := *c.req
		navigation.redirects = maxRedirects
		got = load(c, &navigation, visitor{session: step.session, browser: true})
		c.waitOutChallenge(&got, timeout)
	default:
		got = c.loadAgain(visitor{session: step.session})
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
	exit, _ := c.exits.resolve(got.session.Proxy) // one that has just expired counts as standard
	meta.ExitClass = cmp.Or(exit.classOnReuse(), standard)
	a := &answer{
		Status: &got.Status, Headers: hopList(got.hops), Meta: meta, ExitClass: meta.ExitClass, exitClassHeader: meta.ExitClass,
		pageField: "data", page: got.Body, encoding: parsedIfJSON(got),
	}
	if c.req.returnSession {
		a.Session = &got.session
	}
	return a
}
