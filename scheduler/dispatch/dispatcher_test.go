package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/internal/canned"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/poolstate"
	"crawld/store/queue"
	"crawld/store/sitestate"
)

// rig plays the committer and the workers, one event at a time.
type rig struct {
	t        *testing.T
	d        *Dispatcher
	now      time.Time
	robots   bool
	jobs     int64
	sessions map[string]*Session
	out      []*Call
	// said holds what the dispatcher has decided since the last step.
	said []string
}

// step is an event, and what the dispatcher must decide upon it.
type step struct {
	event func(*rig)
	want  string
}

func short(url string) string { return strings.TrimPrefix(url, "https://") }

// lease hands over jobs that differ only in their URLs.
func lease(in store.Input, urls ...string) func(*rig) {
	return func(r *rig) {
		var calls []*Call
		for _, url := range urls {
			r.jobs++
			job, forms := &queue.Job{ID: r.jobs, Input: in}, &rules.Forms{}
			job.URL = url
			if _, err := rules.Admit(job, fetcher.Direct, forms); err != nil {
				r.t.Fatal(err)
			}
			l := &queue.Lease{Job: job}
			if !rules.Cautious(job) {
				l.Since = r.now
			}
			if in.Session != "" && r.sessions[in.Session] == nil {
				r.sessions[in.Session] = &Session{Name: in.Session}
			}
			calls = append(calls, NewCall(rules.NewTask(l, forms, nil, r.robots), r.sessions[in.Session], rules.Permit{}, r.now))
		}
		r.d.Leased(calls, r.now)
	}
}

// answer ends the call for a URL, a millisecond later.
func answer(url string, result fetcher.Result) func(*rig) {
	return func(r *rig) {
		i := slices.IndexFunc(r.out, func(c *Call) bool { return short(c.URL.Text) == url })
		if i < 0 {
			r.t.Fatalf("no call for %s is out", url)
		}
		c := r.out[i]
		r.out, r.now = slices.Delete(r.out, i, i+1), r.now.Add(time.Millisecond)
		switch {
		case result.Cause == fetcher.Redirected:
			to, _ := weburl.Resolve(c.URL.Text, result.Header.Get("Location"))
			result.Next = new(*c.Request)
			result.Next.URL = to.Text
			r.d.Redirected(c, &result, r.now)
		case c.ForRobots():
			row := rules.RobotsIn(&result, c.PageURL(), r.now)
			r.d.RobotsRead(c, &result, rules.ParseRobots(c.PageURL(), row, "crawld"), row, r.now)
		default:
			r.d.Concluded(c, &result, c.Conclude(&result, rules.PageIn(&result), r.d.Answered(c, &result, r.now)), r.now)
		}
	}
}

func pass(d time.Duration) func(*rig) { return func(r *rig) { r.now = r.now.Add(d) } }

func pause(endpoint string) func(*rig) {
	return func(r *rig) { r.d.Obey(Orders{Pools: map[string]poolstate.Order{endpoint: {Paused: true}}}, r.now) }
}

// settle takes the dispatcher's decisions, and commits until it has none left.
func (r *rig) settle() {
	for {
		for _, c := range r.d.Ready(r.now).Calls {
			r.out, r.said = append(r.out, c), append(r.said, "call "+short(c.URL.Text))
		}
		changes := r.d.TakeChangeset(r.now)
		if changes == nil {
			return
		}
		for _, edit := range changes.Holds {
			r.said = append(r.said, map[bool]string{false: "hold ", true: "lift "}[edit.Lift]+edit.String())
		}
		for _, rest := range changes.Rests {
			r.said = append(r.said, fmt.Sprint("rest ", rest.Host, " ", rest.Until.Sub(r.now).Round(time.Second)))
		}
		for _, l := range changes.Marks {
			r.said = append(r.said, "mark "+short(l.URL))
		}
		for _, report := range changes.Reports {
			fate := "back" + report.MoveTo
			if report.Ending != nil {
				fate = string(report.Ending.State)
			}
			r.said = append(r.said, strings.Replace(fate, "backproxy", "to proxy", 1)+" "+short(report.Lease.URL))
		}
		r.d.Stored(changes, r.now)
	}
}

func TestDispatcher(t *testing.T) {
	var (
		get     store.Input
		post    = store.Input{Method: "POST"}
		page    = canned.OK("page")
		ladder  = store.Input{Fallback: "proxy"}
		session = store.Input{Session: "s"}
	)
	for name, c := range map[string]struct {
		robots bool
		delay  time.Duration
		steps  []step
	}{
		"a host has two slots, and others go on": {steps: []step{
			{lease(get, "a.test/1", "a.test/2", "a.test/3", "b.test/1"), "call a.test/1, call b.test/1, call a.test/2"},
			{answer("a.test/2", page), "call a.test/3, done a.test/2"},
		}},
		"a short delay is waited out in memory": {delay: time.Second, steps: []step{
			{lease(get, "a.test/1", "a.test/2"), "call a.test/1"},
			{pass(999 * time.Millisecond), ""},
			{pass(time.Millisecond), "call a.test/2"},
		}},
		"a long delay rests in the database": {delay: time.Minute, steps: []step{
			{lease(get, "a.test/1", "a.test/2"), "call a.test/1, rest a.test 1m0s, back a.test/2"},
		}},
		"a POST goes out once it is marked": {steps: []step{
			{lease(post, "a.test/1"), "mark a.test/1, call a.test/1"},
		}},
		"a paused host gets one probe": {steps: []step{
			{lease(get, "a.test/1"), "call a.test/1"},
			{answer("a.test/1", canned.Busy(429, time.Minute)), "rest a.test 1m0s, back a.test/1"},
			{pass(time.Minute + time.Second), ""},
			{lease(get, "a.test/2", "a.test/3"), "call a.test/2"},
			{pass(time.Second), ""},
			{answer("a.test/2", page), "call a.test/3, done a.test/2"},
		}},
		"robots.txt is fetched once, first": {robots: true, steps: []step{
			{lease(get, "a.test/private", "a.test/open"), "call a.test/robots.txt"},
			{answer("a.test/robots.txt", canned.OK("User-agent: *\nDisallow: /private")), "call a.test/open, failed a.test/private"},
		}},
		"a hop frees its slot, and goes back at a pause": {delay: 500 * time.Millisecond, steps: []step{
			{lease(get, "a.test/1", "b.test/1"), "call a.test/1, call b.test/1"},
			{answer("a.test/1", canned.Redirect("//b.test/2")), ""},
			{pause("direct"), "back a.test/1"},
		}},
		"the hop of a POST is finished": {delay: 500 * time.Millisecond, steps: []step{
			{lease(post, "a.test/1"), "mark a.test/1, call a.test/1"},
			{answer("a.test/1", canned.Redirect("/2")), ""},
			{pause("direct"), ""},
			{pass(time.Second), "call a.test/2"},
		}},
		"no job skips an endpoint while its probe is out": {steps: []step{
			{lease(ladder, "a.test/1", "a.test/2", "a.test/3", "a.test/4", "a.test/5", "a.test/6", "a.test/7", "a.test/8"), "call a.test/1, call a.test/2"},
			{answer("a.test/1", canned.Status(403)), "to proxy a.test/1"},
			{answer("a.test/2", canned.Status(403)),
				"call a.test/7, to proxy a.test/2, to proxy a.test/3, to proxy a.test/4, to proxy a.test/5, to proxy a.test/6"},
			{answer("a.test/7", page), "call a.test/8, done a.test/7"},
		}},
		"a session waits for its first job": {steps: []step{
			{lease(session, "a.test/1", "b.test/1"), "call a.test/1, hold session:s, back b.test/1"},
			{answer("a.test/1", page), "lift session:s, done a.test/1"},
		}},
		"a stop gives back what has not started": {steps: []step{
			{lease(get, "a.test/1", "a.test/2", "a.test/3"), "call a.test/1, call a.test/2"},
			{func(r *rig) { r.d.Stop(r.now) }, "back a.test/3"},
			{answer("a.test/1", page), "done a.test/1"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := Config{DirectHost: HostLimit{Concurrency: 2, Delay: c.delay}, Limits: limit.Config{}}
			r := &rig{t: t, d: New(cfg, 1), now: epoch, robots: c.robots, sessions: map[string]*Session{}}
			r.settle()
			for i, step := range c.steps {
				r.said = nil
				step.event(r)
				r.settle()
				if got := strings.Join(r.said, ", "); got != step.want {
					t.Fatalf("step %d\n got: %s\nwant: %s", i+1, got, step.want)
				}
			}
		})
	}
}

// A call waits for its mark for as long as someone holds the write lock.
func TestCallsThatAreMarkedLateObeyWhatHoldsThen(t *testing.T) {
	post := store.Input{Method: "POST"}
	for name, c := range map[string]struct {
		delay     time.Duration
		leased    func(*rig)
		meanwhile func(*rig)
		want      string
	}{
		"the host's delay": {time.Second, lease(post, "a.test/1", "a.test/2"), pass(0), "call a.test/1, back a.test/2"},
		"the job's expiry": {0, lease(store.Input{Method: "POST", ExpiresAt: store.At(epoch.Add(time.Second))}, "a.test/1"), pass(0), "back a.test/1"},
		"the host's pause": {0, func(r *rig) {
			lease(store.Input{}, "a.test/1")(r)
			lease(post, "a.test/2")(r)
		}, answer("a.test/1", canned.Busy(429, time.Minute)), "rest a.test 1m0s, back a.test/1, back a.test/2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := &rig{t: t, d: New(Config{DirectHost: HostLimit{Concurrency: 2, Delay: c.delay}}, 1), now: epoch}
			r.settle()
			c.leased(r)
			for range 3 {
				r.out = append(r.out, r.d.Ready(r.now).Calls...)
				r.now = r.now.Add(time.Second)
			}
			late := r.d.TakeChangeset(r.now)
			c.meanwhile(r)
			r.d.Stored(late, r.now)
			r.settle()
			if got := strings.Join(r.said, ", "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestRobotsFilesAreBoundedInBytes(t *testing.T) {
	var body strings.Builder
	body.WriteString("User-agent: *\n")
	for i := range 20_000 {
		fmt.Fprintf(&body, "Disallow: /p/%d/*\n", i)
	}
	site := func(i int) weburl.URL {
		return weburl.URL{Text: fmt.Sprintf("https://h%d.test/", i), Host: fmt.Sprintf("h%d.test", i)}
	}
	files := newRobotsFiles()
	const sites = 12
	for i := range sites {
		files.add(rules.ParseRobots(site(i), &sitestate.RobotsFile{FetchedAt: store.At(epoch), Body: []byte(body.String())}, "crawld"))
	}
	if files.bytes > robotsCacheBytes || files.fresh(site(0), epoch) != nil || files.fresh(site(sites-1), epoch) == nil {
		t.Errorf("%d files take %d bytes", files.cache.Len(), files.bytes)
	}
}
