package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/scheduler/snapshot/words"
	"crawld/store/report"
)

// reasonByYou is what the view pools says of the operator's own pause.
const reasonByYou = "paused by you"

// causes gives the cause of each pause or stop, and the remedy if there is one.
var causes = map[string]struct{ cause, remedy string }{
	limit.ReasonNoKey:         {"there is no API key", "Set FOURA_API_KEY or the systemd credential foura_api_key, then restart."},
	limit.ReasonKeyRejected:   {"FourA rejected the API key", "Test it with crawld check."},
	limit.ReasonCreditsPerDay: {"today's cap on credits is reached", "Raise foura.credits_per_day to go on sooner."},
	limit.ReasonPerDay:        {"today's calls are used up", ""},
	limit.ReasonCooldown:      {"FourA asked for a cooldown after too many refusals", "If other clients use the account, lower foura.share."},
	limit.ReasonOutage:        {"FourA is not answering properly", "Jobs wait without using attempts."},
	dispatch.ReasonLowDisk:    {"free disk space is below min_free_disk", "Work goes on when there is room."},
	dispatch.ReasonProxyDown:  {"the outbound proxy does not answer", "Check proxy under [direct]. Jobs wait without using attempts."},

	limit.ReasonNeeds(fetcher.Single):  {"auto may use single, which you have paused", "Go on with crawld resume single."},
	limit.ReasonNeeds(fetcher.Proxy):   {"auto may use proxy, which you have paused", "Go on with crawld resume proxy."},
	limit.ReasonNeeds(fetcher.Browser): {"auto may use browser, which you have paused", "Go on with crawld resume browser."},

	string(fetcher.PlanConcurrency):     {"FourA refused a call for lack of slots", ""},
	string(fetcher.PlanRate):            {"FourA refused a call over the plan's calls a minute", ""},
	string(fetcher.PlanBrowserDaily):    {"the plan's browser calls for today are used up", ""},
	string(fetcher.PlanCredits):         {"the plan's credits are used up", "After a top-up, run crawld resume."},
	string(fetcher.PlanBandwidth):       {"the plan's bandwidth is used up", "After a top-up, run crawld resume."},
	string(fetcher.PlanPremium):         {"the plan's premium traffic is used up or not included", ""},
	string(fetcher.PlanFeature):         {"the plan does not include this", "After an upgrade, run crawld resume."},
	string(fetcher.PlatformRate):        {"FourA's platform limit on calls was reached", ""},
	string(fetcher.PlatformCapacity):    {"FourA is at capacity", ""},
	string(fetcher.PlatformDisabled):    {"FourA has turned the service off for now", "Jobs wait without using attempts."},
	string(fetcher.PlatformUnavailable): {"FourA's service is unavailable", "Jobs wait without using attempts."},
}

// why answers "why is it not faster?" for one pool.
func (s *Snapshot) why(p *Pool) string {
	switch {
	case p.Reason == reasonByYou:
		return s.whyPaused(p)
	case p.State != limit.Running:
		return p.whyHalted(s.At.Time)
	case p.Backlog == 0 && p.Queued > 0:
		return "Idle: its jobs are held or dated later."
	case p.Backlog == 0:
		return "Idle: nothing is queued."
	case !s.DaemonRunning:
		return "No daemon is running. Start one with crawld run."
	}
	switch p.BoundBy {
	case limit.BoundSlots:
		return p.whySlots()
	case limit.BoundMinute:
		return p.whyMinute()
	case limit.BoundRamp:
		return "Speeding up with care, so that an unexpected ceiling refuses only a few calls."
	case limit.BoundDay:
		return "Bound by the day: today's calls are used or in flight."
	case limit.BoundCredits:
		return "Bound by foura.credits_per_day: the calls in flight may spend the rest of it, or have yet to show today's price."
	case limit.BoundLostCalls:
		return "Waiting for calls lost in a crash, which may still have their slots at FourA. One call goes first when they should have ended."
	case limit.BoundPaused, limit.BoundStopped:
		return "Waiting for a pause to end, its own or that of a pool which it needs."
	case dispatch.BoundHosts:
		return p.whyHosts(s.At.Time)
	case dispatch.BoundTrial:
		return "Trying a few calls first, to see whether a new session, option or endpoint works before the rest follow."
	case dispatch.BoundRetry:
		if p.pace.LastRetryAt.After(s.At.Time) {
			return "Its jobs wait to be tried again, the last of them " + words.Until(p.pace.LastRetryAt.Time, s.At.Time) + "."
		}
		return "Its jobs wait to be tried again."
	case dispatch.BoundStorage:
		return "Bound by storage: results arrive faster than the disk takes them."
	}
	if p.Backlog > p.InFlight {
		return "The daemon has only just taken up its next jobs."
	}
	return "No limit holds it back: every job that is due has been started."
}

func (s *Snapshot) whyPaused(p *Pool) string {
	if s.allPaused() {
		return "Paused by you. Go on with crawld resume."
	}
	return fmt.Sprintf("Paused by you. Go on with crawld resume %s.", p.Endpoint)
}

func (s *Snapshot) allPaused() bool {
	return !slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.Reason != reasonByYou })
}

func (p *Pool) whyHosts(now time.Time) string {
	if p.onlyTroubledHosts() {
		next := slices.MinFunc(p.pace.Hosts, func(a, b report.HostBacklog) int { return a.ReadyAt.Compare(b.ReadyAt.Time) })
		text := "Bound by its hosts: "
		if len(p.pace.Hosts) > 1 {
			text += "each is in trouble, and "
		}
		return text + fmt.Sprintf("%s is left alone %s. To try now, run crawld resume %s.", next.Host, words.Until(next.ReadyAt.Time, now), p.Endpoint)
	}
	if p.Endpoint == fetcher.Direct {
		return "Bound by its hosts: each is resting, or at its host_concurrency, host_delay or Crawl-delay."
	}
	return "Bound by its hosts: each is resting, or at its Crawl-delay or its limit under [hosts]."
}

func (p *Pool) whyHalted(now time.Time) string {
	text := "Paused"
	if p.State == limit.Stopped {
		text = "Stopped"
	}
	_, certain := p.wait(now)
	if certain {
		text += " " + words.Until(p.ResumesAt.Time, now)
	}
	known := causes[p.Reason]
	text += ": " + cmp.Or(known.cause, p.Reason, "no reason was given") + "."
	if !certain && !p.ResumesAt.IsZero() {
		text += " Next try in " + words.Span(p.ResumesAt.Sub(now).Seconds()) + "."
	}
	return strings.TrimSpace(text + " " + known.remedy)
}

func (p *Pool) whySlots() string {
	text := "Bound by slots: "
	switch {
	case p.Concurrency == 0:
		text += "it is still finding out how many the plan has"
	case p.Endpoint == fetcher.Auto && p.InFlight < p.Concurrency:
		text += "each auto call needs one in single, proxy and browser too"
	default:
		text += words.Plural(p.Concurrency, "call") + " may run at once" + p.origin("concurrency")
	}
	if p.CallMS > 0 {
		text += ", and one takes about " + words.Millis(p.CallMS)
	}
	return text + "."
}

func (p *Pool) whyMinute() string {
	if p.PerMinute == 0 {
		return "Bound by the minute, whose allowance it shares with other pools."
	}
	text := fmt.Sprintf("Bound by the minute: %s calls are allowed in any 60 seconds%s.", words.Number(p.PerMinute), p.origin("per_minute"))
	if p.UsedThisMinute < p.PerMinute*9/10 {
		text += " FourA may also count an earlier burst, or auto's calls."
	}
	return text
}

func (p *Pool) origin(ceiling string) string {
	if slices.Contains(p.Learned, ceiling) {
		return " (learned)"
	}
	return ""
}
