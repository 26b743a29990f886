package sandbox

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"crawld/fetcher/foura/sandbox/gateway"
)

// Options are the sandbox's settings and, through their tags, its flags. The
// zero value accepts any key, has no limits and answers at once.
type Options struct {
	APIKey string `name:"api-key" group:"Plan" help:"Accept only this key. Without it any key will do."`

	SingleSlots     int           `group:"Plan" default:"50" help:"Single calls in flight. For every limit, 0 is none."`
	SinglePerMinute int           `group:"Plan" default:"1200" help:"Single calls in a sliding minute."`
	ProxySlots      int           `group:"Plan" default:"50" help:"Proxy calls in flight."`
	ProxyPerMinute  int           `group:"Plan" default:"1200" help:"Proxy calls in a sliding minute."`
	BrowserSlots    int           `group:"Plan" default:"5" help:"Browser calls in flight."`
	BrowserPerDay   int           `group:"Plan" default:"2000" help:"Browser calls in a UTC day."`
	Minute          string        `group:"Plan" default:"exact" enum:"exact,weighted" help:"Count the minute as an exact log or as two weighted buckets (${enum})."`
	MinutePhase     time.Duration `group:"Plan" help:"Weighted buckets begin this long after each whole minute."`
	Credits         int64         `group:"Plan" help:"Credits in a billing period."`
	Bandwidth       int64         `group:"Plan" help:"Bytes of pages in a billing period."`
	ResetsIn        time.Duration `group:"Plan" help:"End the billing period this long after the start, not on the 1st of next month."`
	Gated           []string      `group:"Plan" placeholder:"FEATURE" help:"Request fields (exitCountries) or endpoints (/browser/) that the plan lacks."`
	NoPremium       bool          `group:"Plan" help:"Refuse exitClass premium."`
	Neighbour       int           `group:"Plan" help:"Single slots that another client holds."`

	APISlots          int  `name:"api-slots" group:"Platform" help:"The platform's limit on calls in flight across all services."`
	APIPerMinute      int  `name:"api-per-minute" group:"Platform" help:"The platform's limit on calls a minute across all services."`
	PlatformSlots     int  `group:"Platform" help:"The platform's limit on calls in flight for each service."`
	PlatformPerMinute int  `group:"Platform" help:"The platform's limit on calls a minute for each service."`
	Mode              Mode `group:"Platform" default:"up" enum:"up,maintenance,outage,bad-gateway" help:"The platform's health at the start (${enum})."`
	AutoDoubleEvery   int  `group:"Platform" default:"10" help:"One auto call in this many runs two sub-calls at once; 0 is never."`
	AutoRounds        int  `group:"Platform" default:"2" help:"How often auto tries proxy and then browser before it gives up."`
	AutoRefusalIn200  bool `name:"auto-refusal-in-200" group:"Platform" help:"Auto passes a sub-call's plan refusal on with HTTP 200, not 429."`

	Prices Prices `embed:"" prefix:"price-"`

	Faults map[Fault]float64 `name:"fault" group:"Faults" placeholder:"NAME=RATE" help:"Let a fault strike this share of calls, from 0 to 1: conn-reset, times-out, bot-wall, stub-page, waf-page, stuck-browser, dead-exit, no-exit, no-country or auto-down."`
	Seed   uint64            `group:"Faults" help:"Decides which calls the faults strike, and the jitter."`

	SingleLatency  time.Duration `group:"Timing" default:"100ms" help:"How long a single call takes."`
	ProxyLatency   time.Duration `group:"Timing" default:"400ms" help:"How long a proxy call takes."`
	BrowserLatency time.Duration `group:"Timing" default:"1s" help:"How long a browser call takes."`
	ChallengeWait  time.Duration `group:"Timing" default:"1m" help:"How long browser works at a challenge that it cannot clear, within its timeout."`
	LatencyJitter  float64       `group:"Timing" default:"0.2" help:"Latency varies by up to this fraction either way."`
	ArrivalJitter  time.Duration `group:"Timing" default:"3ms" help:"A call is counted up to this long after it arrives."`
	ReleaseLag     time.Duration `group:"Timing" default:"3ms" help:"A slot is freed up to this long after the answer."`
	FreeOnHangUp   bool          `group:"Timing" help:"Free a slot when the caller hangs up, not when the call would have ended."`

	PageSize     int           `group:"Pages" default:"16384" help:"Pad product pages to this many bytes."`
	Products     int           `group:"Pages" default:"100" help:"Products that links and the sitemap reach on each host."`
	PriceEvery   time.Duration `group:"Pages" default:"1m" help:"How often prices under /sale change."`
	ExitLifetime time.Duration `group:"Pages" help:"An exit id goes stale this long after it was handed out; 0 is never."`

	// Web replaces the generated shops.
	Web Web `kong:"-"`
}

const (
	maxAutoRounds = 100
	maxPageSize   = 64 << 20
	maxProducts   = 50_000 // all that one sitemap may list
)

// Defaults returns the options that the flags give when none is set.
func Defaults() Options {
	var options Options
	if err := kong.ApplyDefaults(&options); err != nil {
		panic(err) // a mistake in the tags above
	}
	return options
}

// Validate names the first setting that makes no sense. Kong calls it after parsing.
func (o *Options) Validate() error {
	for field, value := range reflect.ValueOf(*o).Fields() {
		if value.CanInt() && value.Int() < 0 {
			return fmt.Errorf("%s must not be negative", field.Name)
		}
	}
	for _, feature := range o.Gated {
		isEndpoint := strings.HasSuffix(feature, "/") && endpoints["/api"+feature] != nil
		if !isEndpoint && fields[feature] == nil {
			return fmt.Errorf("--gated: %q is neither a request field nor an endpoint such as /browser/", feature)
		}
	}
	for fault, rate := range o.Faults {
		if err := fault.checkRate(rate); err != nil {
			return fmt.Errorf("--fault: %w", err)
		}
	}
	switch {
	case min(o.Prices.Single, o.Prices.Proxy, o.Prices.Browser, o.Prices.Solved) < 0:
		return errors.New("a price must not be negative")
	case o.AutoRounds > maxAutoRounds:
		return fmt.Errorf("--auto-rounds is %d but must be at most %d", o.AutoRounds, maxAutoRounds)
	case !(o.LatencyJitter >= 0 && o.LatencyJitter <= 1):
		return fmt.Errorf("--latency-jitter is %v but must be from 0 to 1", o.LatencyJitter)
	case o.PageSize > maxPageSize:
		return fmt.Errorf("--page-size is %d but must be at most %d", o.PageSize, maxPageSize)
	case o.Products > maxProducts:
		return fmt.Errorf("--products is %d but must be at most %d", o.Products, maxProducts)
	}
	return nil
}

// Plan returns the limits that the options set for a sandbox started at start.
func (o *Options) Plan(start time.Time) gateway.Plan {
	platform := gateway.Ceilings{Slots: o.PlatformSlots, PerMinute: o.PlatformPerMinute}
	plan := gateway.Plan{
		Single:        gateway.Ceilings{Slots: o.SingleSlots, PerMinute: o.SinglePerMinute},
		Proxy:         gateway.Ceilings{Slots: o.ProxySlots, PerMinute: o.ProxyPerMinute},
		BrowserSlots:  o.BrowserSlots,
		BrowserPerDay: o.BrowserPerDay,
		Phase:         o.MinutePhase,
		Credits:       o.Credits,
		Bandwidth:     o.Bandwidth,
		API:           gateway.Ceilings{Slots: o.APISlots, PerMinute: o.APIPerMinute},
		Platform:      [gateway.NumServices]gateway.Ceilings{platform, platform, platform},
	}
	if o.Minute == "weighted" {
		plan.Counting = gateway.Weighted
	}
	if o.ResetsIn > 0 {
		plan.ResetsAt = start.Add(o.ResetsIn).Truncate(time.Millisecond) // as exact as resets_at can say it
	}
	return plan
}
