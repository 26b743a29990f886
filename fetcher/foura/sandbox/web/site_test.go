package web

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

func get(t *testing.T, site *Site, path string, at time.Time) Page {
	t.Helper()
	target, err := url.Parse("https://shop.example" + path)
	if err != nil {
		t.Fatal(err)
	}
	return site.Serve(&Visit{Method: http.MethodGet, URL: target, At: at})
}

func TestLinksAndSitemapReachTheSameProducts(t *testing.T) {
	site := New(Config{Products: 37, PageSize: 2000})
	link := regexp.MustCompile(`href="([^"]+)"`)
	bodies := map[string]string{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := bodies[queue[0]]; !seen {
			bodies[queue[0]] = get(t, site, queue[0], time.Time{}).Body.String()
			for _, match := range link.FindAllStringSubmatch(bodies[queue[0]], -1) {
				queue = append(queue, match[1])
			}
		}
	}
	listed := regexp.MustCompile(`<loc>https://shop.example([^<]+)`).FindAllStringSubmatch(get(t, site, "/sitemap.xml", time.Time{}).Body.String(), -1)
	if len(listed) != 37 || len(bodies) != 37+2 { // and the home page and the one that robots.txt forbids
		t.Fatalf("the sitemap lists %d pages and links reach %d", len(listed), len(bodies))
	}
	for _, match := range listed {
		if body := bodies[match[1]]; len(body) != 2000 || !strings.Contains(body, `class="price"`) {
			t.Errorf("%s is %q", match[1], body)
		}
	}
}

func TestOnlySalePricesChange(t *testing.T) {
	site, noon := New(Config{PriceEvery: time.Hour}), time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	changes := func(path string, after time.Duration) bool {
		return get(t, site, path, noon).Body != get(t, site, path, noon.Add(after)).Body
	}
	if changes("/product/1", time.Hour) || changes("/sale/1", 59*time.Minute) || !changes("/sale/1", time.Hour) {
		t.Error("want a change under /sale, on the hour, and none elsewhere")
	}
}

func TestFlakyRecovers(t *testing.T) {
	site := New(Config{})
	for i, want := range []int{503, 503, 200, 200} {
		if got := get(t, site, "/flaky/2/a", time.Time{}).Status; got != want {
			t.Errorf("visit %d: status %d, want %d", i+1, got, want)
		}
	}
}
