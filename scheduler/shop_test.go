package scheduler

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"crawld/fetcher"
)

// shop is a generated site: a home page, a paged listing and a page for each product.
// Every answer has new tokens, and each night the listing has a new order.
type shop struct {
	random   *rand.Rand
	products []*product
	listed   []*product
	// fault replaces the answer to a path, if it returns true.
	fault func(path string) (fetcher.Result, bool)
	// unpriced hides every price, as a new design would.
	unpriced bool
}

type product struct {
	id, price int
	// fate is "", or how it has left the shop: "unlisted", "404" or "redirected".
	fate string
	// touched is the night of its last planted change.
	touched int
}

func (p *product) url() string { return fmt.Sprint("https://shop.test/p/", p.id) }

const tilesPerPage = 5

func newShop(products int) *shop {
	s := &shop{random: rand.New(rand.NewPCG(1, 2))}
	for range products {
		s.add(-9)
	}
	s.shuffle()
	return s
}

func (s *shop) add(night int) *product {
	p := &product{id: len(s.products), price: 10 + s.random.IntN(90), touched: night}
	s.products = append(s.products, p)
	return p
}

func (s *shop) shuffle() {
	s.listed = slices.DeleteFunc(slices.Clone(s.products), func(p *product) bool { return p.fate == "unlisted" })
	s.random.Shuffle(len(s.listed), func(i, j int) { s.listed[i], s.listed[j] = s.listed[j], s.listed[i] })
}

func (s *shop) priceTag(p *product) string {
	if s.unpriced {
		return fmt.Sprintf(`<span class="amount">$%d</span>`, p.price)
	}
	return fmt.Sprintf(`<span class="price">$%d</span>`, p.price)
}

func (s *shop) page(main string) fetcher.Result {
	return ok(fmt.Sprintf(`<html><head><script>var token = "%x"</script></head><body data-nonce="%[1]x">
		<nav><a href="/">Home</a> <a href="/list?page=0">All</a> <a href="/about?utm_source=%[1]x">About</a></nav>
		<main><input type="hidden" name="csrf" value="%[1]x">%s</main></body></html>`, s.random.Uint64(), main))
}

func (s *shop) answer(v *visit) fetcher.Result {
	path := strings.TrimPrefix(v.URL, "https://shop.test")
	if s.fault != nil {
		if r, isFaulty := s.fault(path); isFaulty {
			return r
		}
	}
	if number, isListing := strings.CutPrefix(path, "/list?page="); isListing {
		n, _ := strconv.Atoi(number)
		return s.listing(n)
	}
	id, err := strconv.Atoi(strings.TrimPrefix(path, "/p/"))
	if err != nil {
		return s.page("<p>Welcome to the shop.</p>")
	}
	switch p := s.products[id]; p.fate {
	case "404":
		return status(404)
	case "redirected":
		return redirect("/list?page=0")
	default:
		return s.page(fmt.Sprintf("<h1>Product %d</h1><p>It costs %s today.</p>", p.id, s.priceTag(p)))
	}
}

func (s *shop) listing(n int) fetcher.Result {
	var main strings.Builder
	for _, p := range s.listed[min(n*tilesPerPage, len(s.listed)):min((n+1)*tilesPerPage, len(s.listed))] {
		fmt.Fprintf(&main, `<div class="tile"><a href="/p/%d">Product %[1]d</a>%s</div>`, p.id, s.priceTag(p))
	}
	if (n+1)*tilesPerPage < len(s.listed) {
		fmt.Fprintf(&main, `<a rel="next" href="/list?page=%d">More</a>`, n+1)
	}
	return s.page(main.String())
}

// untouched returns a product that is on sale and has not changed for some nights.
func (s *shop) untouched(night int) *product {
	for {
		if p := s.products[s.random.IntN(len(s.products))]; p.fate == "" && p.touched < night-3 {
			p.touched = night
			return p
		}
	}
}

// plant makes a night's changes, and returns the rows of changes that they call for. The
// listing keeps its number of pages, and the first inList products are in the repeated batch.
func (s *shop) plant(night, inList int) (rows []string) {
	expect := func(schedule string, p *product, rest string) {
		if schedule != "list" || p.id < inList {
			rows = append(rows, fmt.Sprintf("%s|%s|%s", schedule, p.url(), rest))
		}
	}
	for range s.random.IntN(3) {
		p := s.untouched(night)
		old := p.price
		p.price += 1 + s.random.IntN(9)
		expect("tiles", p, fmt.Sprintf("changed|price|%d|%d", old, p.price))
		expect("site", p, fmt.Sprintf("changed|price|%d|%d", old, p.price))
		expect("list", p, fmt.Sprintf("changed|text|It costs $%d today.|It costs $%d today.", old, p.price))
	}
	if night%3 == 0 {
		old, fresh := s.untouched(night), s.add(night)
		old.fate = "unlisted"
		for _, schedule := range []string{"tiles", "site"} {
			expect(schedule, old, "gone")
			expect(schedule, fresh, "new")
		}
	}
	if fate, isDue := map[int][2]string{2: {"404", "gone"}, 7: {"redirected", "moved"}}[night%10]; isDue {
		p := s.untouched(night)
		p.fate = fate[0]
		expect("site", p, fate[1])
		expect("list", p, fate[1])
	}
	return rows
}

func failing(part string, r fetcher.Result) func(string) (fetcher.Result, bool) {
	return func(path string) (fetcher.Result, bool) { return r, strings.Contains(path, part) }
}

const (
	tilesExtract = `{"tiles": {"each": ".tile", "key": "url", "fields": {"url": "a@href | url", "name": "a", "price": ".price | number"}}}`
	pageExtract  = `{"name": "h1", "price": "main > p > .price | number"}`
)

// hookMessage is the part of a message that the tests look at.
type hookMessage struct {
	ID, Text, Schedule, Batch, State, Reason string
	New, Changed, Moved, Gone                int
	Changes                                  []json.RawMessage
}

// messages returns what hooks at hook.test were sent, each id once.
func (w *world) messages() (all []hookMessage) {
	for _, v := range w.seen("hook.test") {
		var m hookMessage
		w.must(json.Unmarshal(v.Body, &m))
		w.check(m.ID != "" && v.Method == http.MethodPost && v.Endpoint == fetcher.Direct, "a message went as %s on %s: %s", v.Method, v.Endpoint, v.Body)
		if !slices.ContainsFunc(all, func(earlier hookMessage) bool { return earlier.ID == m.ID }) {
			all = append(all, m)
		}
	}
	return all
}

func TestThirtyNightsReportEveryChangeOnceAndNothingElse(t *testing.T) {
	simulate(t, func(w *world) {
		const inList = 12
		s := newShop(23)
		hookIsDown := false
		w.answer = func(v *visit) fetcher.Result {
			if v.has("hook.test") {
				return when(hookIsDown, status(502))
			}
			return s.answer(v)
		}
		w.cfg.Notify = "https://hook.test/secret"
		w.add(inList, "url, batch", `'shop.test/p/' || (i - 1), 'products'`)
		w.exec(`INSERT INTO schedules (name, cron, url, next, depth, extract, repeat_batch) VALUES
			('tiles', '@daily', 'shop.test/list?page=0', 'link', NULL, ?, NULL),
			('site', '@daily', 'shop.test/', NULL, 20, ?, NULL),
			('list', '@daily', NULL, NULL, NULL, NULL, 'products')`, tilesExtract, pageExtract)
		w.drain()

		challenge := ok("<title>One moment</title><p>Checking your browser.</p>")
		faults := map[int]func(string) (fetcher.Result, bool){
			3: failing("page=2", status(403)), 6: failing("page=1", challenge), 9: failing("", status(500)),
			12: failing("/p/1", status(500)), 15: failing("", challenge), 21: failing("page=3", timeout),
			24: failing("page=0", status(403)), 25: failing("page=0", challenge),
		}
		var planted []string
		for night := range 30 {
			w.mu.Lock() // the shop answers under it
			s.fault, s.unpriced, hookIsDown = faults[night], night == 18, night%7 == 3
			if night > 0 && night < 29 {
				planted = append(planted, s.plant(night, inList)...)
			}
			s.shuffle()
			crashAfter := time.Duration(s.random.IntN(4000)) * time.Millisecond
			w.mu.Unlock()
			switch night {
			case 5, 16:
				w.exec(`UPDATE schedules SET headers = json_object('X-Token', ?)`, fmt.Sprint("token", night))
			case 11:
				w.exec(`UPDATE schedules SET extract = json_set(extract, '$.heading', 'h1 | match(\d+)') WHERE name = 'site'`)
			}
			if night%4 == 0 { // a spot check sees the changes first
				w.add(inList, "url", `'shop.test/p/' || (i - 1)`)
			}
			w.pass(time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)))
			if night%3 == 1 {
				w.pass(crashAfter)
				w.crash()
				w.start()
			}
			w.pass(2 * time.Hour)
			w.mu.Lock()
			hookIsDown = false
			w.mu.Unlock()
			w.pass(time.Hour)

			state := "complete"
			if s.fault != nil || s.unpriced {
				state = "incomplete"
			}
			w.equal(fmt.Sprint("night ", night), w.ask(`SELECT state FROM runs WHERE schedule = 'site' ORDER BY id DESC LIMIT 1`), state)
		}

		var reported []string
		w.must(w.user.Select(&reported, `SELECT schedule || '|' || ifnull(key, url) || '|' || kind ||
			iif(kind = 'changed', printf('|%s|%s|%s', field, old, new), '') FROM changes`))
		slices.Sort(planted)
		slices.Sort(reported)
		w.equal("changes", strings.Join(reported, "\n"), strings.Join(planted, "\n"))
		w.check(len(planted) > 100, "only %d changes were planted", len(planted))
		w.expect(`SELECT count(*), sum(new + changed + moved + gone) FROM runs`, fmt.Sprint("90|", len(planted)))

		var told []string
		for _, m := range w.messages() {
			told = append(told, fmt.Sprintf("%s|%s|%d", m.Batch, m.State, len(m.Changes)))
		}
		slices.Sort(told)
		w.expect(`SELECT batch, state, new + changed + moved + gone AS n FROM runs WHERE n > 0 OR state <> 'complete' ORDER BY batch`,
			strings.Join(told, " "))
		w.expect(`SELECT (SELECT count(*) FROM sightings), (SELECT count(*) FROM jobs WHERE url LIKE 'notify%')`, "0|0")
	})
}
