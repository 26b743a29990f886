package report

import (
	"strings"
	"testing"
)

// A scan of every link inside another loop takes time that grows with the square of a crawl.
func TestJoinsReadEachLinkOnce(t *testing.T) {
	db := overviewDB(t, "SELECT 1")
	for _, from := range []string{
		`results r JOIN links l ON l.target_id = r.job_id`,
		`results r JOIN links l ON l.target_id = r.job_id WHERE r.batch = 'a' AND r.status = 404`,
		`results r JOIN links l ON l.target_id = r.job_id JOIN jobs page ON page.id = l.job_id WHERE r.batch = 'a'`,
		`links l JOIN results r ON r.job_id = l.target_id WHERE r.batch = 'a'`,
		`jobs page JOIN links l ON l.job_id = page.id JOIN results r ON r.job_id = l.target_id WHERE page.batch = 'a'`,
	} {
		var steps []struct {
			ID, Parent, NotUsed int
			Detail              string
		}
		if err := db.Main.Select(&steps, "EXPLAIN QUERY PLAN SELECT l.url, r.status FROM "+from); err != nil {
			t.Fatal(err)
		}
		for _, step := range steps[1:] {
			if strings.HasPrefix(step.Detail, "SCAN") && !strings.Contains(step.Detail, "VIRTUAL TABLE") || strings.Contains(step.Detail, "AUTOMATIC") {
				t.Errorf("%s: %v", from, steps)
			}
		}
	}
}
