package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	exampleSite = regexp.MustCompile(`https://[a-z]+\.example`)
)

// recipe runs the shell blocks under a heading of a page of the docs against the rig's site,
// and returns what each printed, with lists in place of boxes and without the site's address.
func (r *rig) recipe(name, heading string) (outputs []string) {
	r.t.Helper()
	page, err := os.ReadFile(filepath.Join("../../../docs", name))
	must(r.t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	program, err := filepath.Abs(*binary)
	must(r.t, err)
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		script := strings.ReplaceAll(exampleSite.ReplaceAllString(block[1], r.site.URL), " -box ", " -list -noheader ")
		cmd := exec.Command("sh", "-c", `crawld() { "$PROGRAM" "$@" || echo "exit status $?"; }`+"\n"+script)
		cmd.Dir, cmd.Env = r.dir, []string{"PROGRAM=" + program, "PATH=" + os.Getenv("PATH"), "CRAWLD_CONFIG=crawld.toml"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			r.t.Fatalf("%s\n%v: %s", script, err, out)
		}
		outputs = append(outputs, strings.ReplaceAll(string(out), r.site.URL, ""))
	}
	if len(outputs) == 0 {
		r.t.Fatalf("there is no recipe %q", heading)
	}
	return outputs
}

func (s *site) page(path, markup string) {
	s.routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", markup) })
}

func anchors(hrefs ...string) (markup string) {
	for _, href := range hrefs {
		markup += fmt.Sprintf(`<a href="%s">link</a>`, href)
	}
	return markup
}

func expectEnd(t *testing.T, output, want string) {
	t.Helper()
	if !strings.HasSuffix(output, want) || strings.Count(output, "exit status") != strings.Count(want, "exit status") {
		t.Errorf("got:\n%s\nwant it to end with:\n%s", output, want)
	}
}

func TestTheAuditRecipe(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, nil), newSite(t)
	r.site.routes.HandleFunc("/sitemap.xml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s/\n%[1]s/a\n%[1]s/b\n%[1]s/orphan\n", r.site.URL)
	})
	r.site.page("/{$}", anchors("/a", "/old", "/gone", other.URL+"/tree/x/1", other.URL+"/dead"))
	r.site.page("/a", anchors("/gone", "/lost", "/out", other.URL+"/dead")+`<img src="/no.png">`)
	r.site.page("/b", anchors("/"))
	r.site.page("/orphan", anchors("/orphan", "/"))
	r.site.routes.Handle("/old", http.RedirectHandler("/older", http.StatusMovedPermanently))
	r.site.routes.Handle("/older", http.RedirectHandler("/b", http.StatusFound))
	r.site.routes.Handle("/lost", http.RedirectHandler("/gone", http.StatusMovedPermanently))
	r.site.routes.Handle("/out", http.RedirectHandler(other.URL+"/left", http.StatusFound))

	got := r.recipe("crawling.md", "Audit a site")
	expectEnd(t, got[0], "exit status 4\n")
	broken := regexp.MustCompile(`(?m)\|[^|]*$`).ReplaceAllString(strings.TrimSpace(strings.ReplaceAll(got[1], other.URL, "OTHER")), "")
	for _, want := range []string{"/gone|404|/\n/gone|404|/a\n/lost|404|/a\n/no.png|404|/a\n/out|404|/a", "OTHER/dead|404|/\nOTHER/dead|404|/a"} {
		if !strings.Contains(broken, want) || strings.Count(broken, "\n") != 6 {
			t.Errorf("the broken links are:\n%s\nwant seven, with:\n%s", broken, want)
		}
	}
	if want := "/old|301 302|/b\n/lost|301|/gone\n/out|302|" + other.URL + "/left\n"; got[2] != want {
		t.Errorf("the redirects are:\n%swant:\n%s", got[2], want)
	}
	if got[3] != "/orphan\n" {
		t.Errorf("the orphans are:\n%s", got[3])
	}
	if other.total() != 3 || r.site.seen()[r.site.URL+"/b"] != 1 {
		t.Errorf("the other site saw %v, and this one %v", other.seen(), r.site.seen())
	}
	r.audit()
}

func TestThePagedAPIRecipe(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.site.routes.HandleFunc("/v1/orders", func(w http.ResponseWriter, req *http.Request) {
		n, _ := strconv.Atoi(strings.TrimPrefix(req.FormValue("cursor"), "a+/b="))
		next := fmt.Sprintf(`"a+/b=%d"`, n+2)
		if n == 8 {
			next = "null"
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"items": [{"id": %d, "total": %[1]d}, {"id": %d, "total": %[2]d}], "next_cursor": %s}`, n+1, n+2, next)
	})
	expectEnd(t, r.recipe("crawling.md", "Load a paged JSON API into a table")[0], "\n10|55\n")
	r.expectCalls(5)
}

func TestTheLoginRecipe(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var signedIn atomic.Bool
	r.site.routes.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		_, noCookie := req.Cookie("user")
		switch {
		case req.URL.Path == "/login" && req.PostFormValue("password") == "secret":
			signedIn.Store(true)
			http.SetCookie(w, &http.Cookie{Name: "user", Value: "ann"})
			http.Redirect(w, req, "/", http.StatusSeeOther)
		case req.URL.Path == "/login":
			fmt.Fprint(w, "<h1>Sign in</h1>")
		case req.URL.Path == "/bye", req.FormValue("do") == "logout":
			signedIn.Store(false)
		case noCookie != nil || !signedIn.Load():
			http.Redirect(w, req, "/login", http.StatusFound)
		default:
			fmt.Fprintf(w, `<h1>Page %s</h1><a href="/bye"><b>Log out</b></a>%s`, req.URL.Path, anchors("?do=logout", "/1", "/how-to-log-out"))
		}
	})
	got := r.recipe("logins.md", "Crawl behind a login")[0]
	expectEnd(t, got, "\n/|Page /\n/1|Page /1\n/how-to-log-out|Page /how-to-log-out\n")
	if !strings.Contains(got, "left out: 4 logout") || !signedIn.Load() {
		t.Errorf("the crawl should have stayed signed in, and said what it left out:\n%s", got)
	}
}

func TestACrawlThatFellShortIsNoSuccess(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, nil), newSite(t)
	many := make([]string, 10_005)
	for i := range many {
		many[i] = fmt.Sprint("/never/", i)
	}
	r.site.page("/huge", anchors(many...))
	r.site.page("/shy", `<meta name="robots" content="nofollow">`+anchors("/page/1", "/page/2"))
	r.site.page("/walled", anchors("/wall/1", "/wall/2", "/wall/3", "/wall/4", "/wall/5"))
	r.site.page("/threads", anchors("/post/1", "/post/2", "/post/3", "/post/4", "/post/5"))
	r.site.routes.HandleFunc("/wall/", func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, "/page/consent?back="+req.URL.Path, http.StatusFound)
	})
	r.site.routes.Handle("/post/", http.RedirectHandler("/page/thread", http.StatusMovedPermanently))
	r.site.routes.Handle("/moved", http.RedirectHandler(other.URL+"/page/", http.StatusMovedPermanently))
	r.crawld("init")
	for _, c := range []struct {
		args   string
		status int
		says   string
	}{
		{"/shy --depth 3", 4, "marked nofollow"},
		{"/shy --depth 3 --follow {\"nofollow\":true}", 0, "3 done"},
		{"/shy --assets", 0, "left out: 2 nofollow"},
		{"/moved --depth 3", 4, "start from " + other.URL + "/page/ instead"},
		{"/tree/a/1 --depth 3 --include /docs/", 4, "include matches no link"},
		{"/tree/a/1 --depth 1", 0, "left out: 4 depth"},
		{"/tree/a/1 --depth 9 --max-pages 2", 0, "it reached max_pages (2)"},
		{"/walled --depth 1", 4, "5 URLs end at one page"},
		{"/threads --depth 1", 0, "5 URLs end at one page"},
	} {
		r.crawld(append([]string{"add"}, strings.Fields(r.site.URL+c.args)...)...)
		if out := r.spawn("run", "--drain").exits(c.status); !strings.Contains(out, c.says) {
			t.Errorf("%s should say %q:\n%s", c.args, c.says, out)
		}
	}

	// This index turns away all but one of the pages that the default max_pages lets in.
	r.sql(`CREATE UNIQUE INDEX few ON jobs (batch) WHERE url LIKE '%/never/%'`)
	r.crawld("add", "--depth", "1", "--batch", "huge", r.site.URL+"/huge")
	r.site.page("/never/", "")
	if out := r.spawn("run", "--drain").exits(4); !strings.Contains(out, "left out: 6 max_pages") {
		t.Errorf("a cut crawl said:\n%s", out)
	}
}
