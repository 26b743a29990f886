package fetcher

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	lru "github.com/hashicorp/golang-lru/v2"
)

// optionRule says where a known option applies and what it takes.
type optionRule struct {
	on []Endpoint
	// takes completes the sentence "it must be ...", and valid tests it.
	takes string
	valid func(raw json.RawMessage) bool
	traits
}

type traits uint8

const (
	essential   traits = 1 << iota // one of the job's endpoints must take it
	gated                          // a plan may refuse it
	exitRelated                    // it shapes how the target sees the caller, so robots.txt is fetched with it
	rotation                       // on proxy it stands outside the nested request
	computed                       // crawld works out what to send for it
	shaping                        // it changes the page, so an endpoint that lacks it is not used
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

var (
	onSingleProxy = []Endpoint{Single, Proxy}
	onProxy       = []Endpoint{Proxy}
	onBrowser     = []Endpoint{Browser}
	onAuto        = []Endpoint{Auto}
	onFourA       = []Endpoint{Single, Proxy, Browser, Auto}

	countryCode = regexp.MustCompile(`^[A-Z]{2}$`)
)

var optionRules = map[string]optionRule{
	"timeout_ms":                 wholeNumber(0, maxDirectTimeoutMS, computed, Endpoints),
	"attempt_timeout_ms":         wholeNumber(1, 120_000, computed, onProxy),
	"connect_timeout_ms":         wholeNumber(0, 120_000, 0, onSingleProxy),
	"accept_timeout_ms":          wholeNumber(0, 120_000, 0, onSingleProxy),
	"server_response_timeout_ms": wholeNumber(0, 120_000, 0, onSingleProxy),
	"dns_cache_timeout_sec":      wholeNumber(0, 240, 0, onSingleProxy),
	"followRedirects":            wholeNumber(0, 20, computed, []Endpoint{Single, Proxy, Auto, Direct}),
	"maxTries":                   wholeNumber(1, 90, exitRelated|computed, onProxy),
	"checkStatus":                wholeNumber(100, 599, essential, onBrowser),

	"unblocker":     trueOrFalse(exitRelated, []Endpoint{Single, Proxy, Browser}),
	"tryJsonData":   trueOrFalse(computed, onSingleProxy),
	"returnBuffer":  trueOrFalse(computed, onSingleProxy),
	"returnSession": trueOrFalse(0, onAuto),
	"forceProxy":    trueOrFalse(exitRelated, onAuto),
	"offload_large": trueOrFalse(0, nil), // a setting of FourA's own client, never sent

	"browser":   someText(shaping|gated|exitRelated, onSingleProxy),
	"os":        someText(shaping|gated|exitRelated, onSingleProxy),
	"version":   someText(shaping|gated|exitRelated, onSingleProxy),
	"profile":   someText(shaping|gated|exitRelated, onSingleProxy),
	"userAgent": someText(shaping, onBrowser),
	"checkText": someText(essential, onBrowser),

	"validate": {on: Endpoints, traits: computed, takes: "an object", valid: decodesTo(func(map[string]json.RawMessage) bool { return true })},
	"proxy": {
		on: []Endpoint{Single, Browser}, traits: shaping | gated | exitRelated,
		takes: "an exit id or a proxy URL", valid: decodesTo(isExit),
	},
	"ignoreProxies": {
		on: []Endpoint{Proxy, Auto}, traits: gated | exitRelated | rotation,
		takes: "a list of exit ids or proxy URLs", valid: decodesTo(func(exits []string) bool { return all(exits, isExit) }),
	},
	"exitCountries": {
		on: onProxy, traits: shaping | gated | exitRelated | rotation,
		takes: `a list of upper-case country codes, such as ["DE","FR"]`,
		valid: decodesTo(func(codes []string) bool { return len(codes) > 0 && all(codes, countryCode.MatchString) }),
	},
	"exitClass": {
		on: []Endpoint{Proxy, Auto}, traits: essential | gated | exitRelated | rotation,
		takes: `"standard" or "premium"`, valid: decodesTo(func(class string) bool { return class == "standard" || class == "premium" }),
	},
	"cookies": {
		on: onBrowser, traits: shaping | computed,
		takes: `a list such as [{"name":"a","value":"b"}]`,
		valid: decodesTo(func(cookies []BrowserCookie) bool {
			return all(cookies, func(c BrowserCookie) bool { return c.Name != "" })
		}),
	},
}

// unknownOption is how an option that crawld has never heard of is treated.
var unknownOption = optionRule{on: onFourA, traits: gated}

// columnOptions are names that belong in a job's column instead.
var columnOptions = map[string]string{
	"url": "url", "method": "method", "headers": "headers", "data": "body", "body": "body",
	"endpoint": "endpoint", "fallback": "fallback", "session": "session",
}

// optionAliases are likely guesses that no edit distance would catch.
var optionAliases = map[string]string{"country": "exitCountries", "countries": "exitCountries", "maxredirects": "followRedirects"}

func wholeNumber(low, high int, t traits, on []Endpoint) optionRule {
	return optionRule{
		on: on, traits: t, takes: fmt.Sprintf("a whole number from %d to %d", low, high),
		valid: decodesTo(func(n int) bool { return low <= n && n <= high }),
	}
}

func trueOrFalse(t traits, on []Endpoint) optionRule {
	return optionRule{on: on, traits: t, takes: "true or false", valid: decodesTo(func(bool) bool { return true })}
}

func someText(t traits, on []Endpoint) optionRule {
	return optionRule{on: on, traits: t, takes: "a non-empty string", valid: decodesTo(func(s string) bool { return s != "" })}
}

func decodesTo[T any](acceptable func(T) bool) func(json.RawMessage) bool {
	return func(raw json.RawMessage) bool {
		var value T
		return json.Unmarshal(raw, &value) == nil && acceptable(value)
	}
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func isExit(value string) bool {
	if !strings.Contains(value, "://") {
		return value != ""
	}
	parsed, err := url.Parse(value)
	return err == nil && parsed.Host != ""
}

// option is one checked entry of a job's options.
type option struct {
	name  string
	value json.RawMessage
	optionRule
}

func (o option) appliesTo(endpoint Endpoint) bool { return slices.Contains(o.on, endpoint) }

// Options is a job's options, checked and sorted by name. It is shared between
// requests, so it never changes.
type Options struct {
	list []option
	// Validation is nil without the validate option.
	Validation *Validation
}

// Get returns an option's JSON, or nil if the job does not give it.
func (o Options) Get(name string) json.RawMessage {
	for i := range o.list {
		if o.list[i].name == name {
			return o.list[i].value
		}
	}
	return nil
}

// PassedOn yields the options that go to endpoint as the job gave them: those
// that stand outside proxy's nested request, or else all the others.
func (o Options) PassedOn(endpoint Endpoint, outside bool) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for _, given := range o.list {
			ofRotation := given.has(rotation) && endpoint == Proxy
			if given.appliesTo(endpoint) && !given.has(computed) && ofRotation == outside && !yield(given.name, given.value) {
				return
			}
		}
	}
}

// WithoutPageChecks returns the options but those that test a page's content.
func (o Options) WithoutPageChecks() Options {
	return Options{list: slices.DeleteFunc(slices.Clone(o.list), func(given option) bool {
		return given.name == "validate" || given.name == "checkText" || given.name == "checkStatus"
	})}
}

// Number returns a whole-number option, or otherwise if the job does not give it.
func (o Options) Number(name string, otherwise int) int {
	if raw := o.Get(name); raw != nil {
		otherwise, _ = strconv.Atoi(string(raw)) // checked by its rule
	}
	return otherwise
}

// parsedOptions spares a batch the parsing of the same text for every job.
var parsedOptions, _ = lru.New[string, Options](128)

func parseOptions(source string) (Options, error) {
	if parsed, ok := parsedOptions.Get(source); ok {
		return parsed, nil
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(source), &given); err != nil {
		return Options{}, errors.New(`options must be a JSON object, such as {"timeout_ms":30000}`)
	}
	var parsed Options
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		rule, err := ruleFor(name)
		switch {
		case err != nil:
			return Options{}, err
		case bytes.Equal(value, []byte("null")):
			continue
		case rule.valid != nil && !rule.valid(value):
			return Options{}, fmt.Errorf("option %s must be %s", name, rule.takes)
		}
		parsed.list = append(parsed.list, option{name: name, value: value, optionRule: rule})
	}
	if raw := parsed.Get("validate"); raw != nil {
		var err error
		if parsed.Validation, err = parseValidation(raw); err != nil {
			return Options{}, err
		}
	}
	parsedOptions.Add(source, parsed)
	return parsed, nil
}

var knownOptions = slices.Sorted(maps.Keys(optionRules))

// ruleFor returns an option's rule, or an error if its name looks like a mistake.
func ruleFor(name string) (optionRule, error) {
	if rule, known := optionRules[name]; known {
		return rule, nil
	}
	const longestName = 64
	if name == "" || len(name) > longestName {
		return optionRule{}, fmt.Errorf("an option's name must have 1 to %d characters", longestName)
	}
	folded := foldName(name)
	if column, ok := columnOptions[folded]; ok {
		return optionRule{}, fmt.Errorf("option %q belongs in the job's %s column", name, column)
	}
	if folded == "request" {
		return optionRule{}, fmt.Errorf("option %q is not needed: give its fields flat, and crawld nests them", name)
	}
	if meant := nearestOption(folded); meant != "" {
		return optionRule{}, fmt.Errorf("unknown option %q: did you mean %s?", name, meant)
	}
	return unknownOption, nil
}

var nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

func foldName(name string) string { return strings.ToLower(nameSeparators.Replace(name)) }

// nearestOption returns the known option within about one slip in four letters, if any.
func nearestOption(folded string) string {
	if meant, ok := optionAliases[folded]; ok {
		return meant
	}
	nearest, least := "", 4
	for _, known := range knownOptions {
		candidate := foldName(known)
		distance := levenshtein.ComputeDistance(folded, candidate)
		if distance < least && distance <= (len(candidate)+3)/4 && 2*distance < len(candidate) {
			nearest, least = known, distance
		}
	}
	return nearest
}

// unmet names the first option that changes the page and that endpoint cannot honour.
func (o Options) unmet(endpoint Endpoint) error {
	for _, given := range o.list {
		shapes := given.has(shaping) || given.name == "followRedirects" && string(given.value) == "0"
		if shapes && !given.appliesTo(endpoint) {
			return given.misfit(endpoint)
		}
	}
	return nil
}

func (o option) misfit(endpoints ...Endpoint) error {
	return fmt.Errorf("option %s works only on %s, and this job runs on %s", o.name, listEndpoints(o.on), listEndpoints(endpoints))
}

// checkFit refuses options that none of endpoints would act on.
func (o Options) checkFit(endpoints []Endpoint) error {
	for _, given := range o.list {
		if given.has(essential) && !slices.ContainsFunc(endpoints, given.appliesTo) {
			return given.misfit(endpoints...)
		}
	}
	if longest := timeouts[Auto].longest; o.Number("timeout_ms", 0) > longest && !slices.Contains(endpoints, Direct) {
		return fmt.Errorf("option timeout_ms must be at most %d through FourA", longest)
	}
	return nil
}

func listEndpoints(endpoints []Endpoint) string {
	names := make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		names[i] = string(endpoint)
	}
	return strings.Join(names, ", ")
}
